import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { CLOCK, LIMIT, useApp, withKind } from './app.js';

describe('what the app says of a turn', LIMIT, () => {
  const startApp = useApp();

  for (const kind of ['Agent', 'Session']) {
    const start = withKind(startApp, kind);

    it(`marks a cut reply, continues it, and gives its tokens: ${kind}`, async (test) => {
      const app = await start(test);
      (await app.ask('Go'))
        .say('First half')
        .end('length', { model: 'm-1', usage: { prompt_tokens: 12, completion_tokens: 3 } });
      await app.idle();
      await app.reload();
      await app.see('Cut off at the token limit');
      await app.see('m-1 · 12 tokens in, 3 out');
      await app.button('Continue').click();
      const more = await app.model.next();
      assert.match(JSON.stringify(more.body.messages), /First half/);
      more.say(' and the rest').end('content_filter');
      await app.see('content filter');
      assert.match((await app.texts()).join(), /First half.*and the rest/);
    });

    it(`says what it waits for, here and in another tab: ${kind}`, async (test) => {
      const app = await start(test);
      await app.exchange('One', 'Two');
      (await app.ask('Go')).refuse(429, 'Slow down', { 'retry-after': '2' });
      await app.see(/is limiting requests\. Trying again/);
      const hung = await app.model.next();
      const other = await app.openTab(app.page.url());
      await other.see('Another tab is answering');
      assert.equal(await other.button('Retry').count(), 0);
      await app.see(/Waiting for 127\.0\.0\.1:\d+ to answer/);
      await app.finish(hung, 'At last');
      await other.see('At last');
      await other.idle();
    });

    it(`leaves a sign of a turn that failed out of view, or whose tab closed: ${kind}`, async (test) => {
      const app = await start(test);
      await app.exchange('Watched', 'Yes');
      const reply = await app.ask('Go');
      await app.button('New chat').click();
      await app.chats.getByText('Answering…').waitFor();
      reply.refuseWithPage(
        403,
        `<html><head><title>Bad gateway</title></head><body>${'<p>Noise</p>'.repeat(200)}</body></html>`,
      );
      await app.chats.getByText('Failed').waitFor();

      const other = await app.openTab();
      await other.chats.getByText('Watched').click();
      assert.match(
        await other.page.getByRole('alert').textContent(),
        /^The server refused[^<]*The server said: Bad gateway$/,
      );
      await other.button('Retry').click();
      await app.model.next();
      await other.page.close();
      await app.chats.getByText('Not answered').click();
      await app.button('Retry').click();
      await app.finish(await app.model.next(), 'Done');
      assert.deepEqual(await app.texts(), ['Watched', 'Yes', 'Go', 'Done']);
      assert.equal(await app.page.locator('.banner').count(), 0);
    });
  }

  it('offers Retry in a session that failed after a tool call', async (test) => {
    const app = await startApp(test);
    await app.page.getByRole('radio', { name: 'Session' }).check();
    (await app.ask('The time?')).call('get_time', CLOCK).end();
    const second = await app.model.next();
    assert.match(second.body.messages.at(-1).content, /^\d\d:\d\d in Mumbai$/);
    second.refuse(400, 'No');
    await app.see('No result');
    await app.reload();
    await app.button('Retry').click();
    const retry = await app.model.next();
    assert.equal(retry.body.messages.at(-1).content, 'The time?');
    await app.finish(retry, 'Noon');
  });

  it("never shows a call as running before its approval, nor the round limit as the user's words", async (test) => {
    const app = await startApp(test);
    await app.log.evaluate((log) =>
      new MutationObserver(() => (window.hasRun ||= log.textContent.includes('Running'))).observe(log, {
        subtree: true,
        childList: true,
        characterData: true,
      }),
    );
    (await app.ask('Go')).call('get_locale', '{"reason":"To know"}').end();
    await app.page.locator('button:enabled', { hasText: 'Deny' }).waitFor();
    assert.equal(await app.page.evaluate(() => window.hasRun), false);
    await app.button('Deny').click();
    let reply;
    while (!/limit|round/i.test((reply = await app.model.next()).body.messages.at(-1).content))
      reply.call('get_time', CLOCK).end();
    reply.say('Enough').cite('https://example.com/a', 'The almanac').end();
    await app.idle();
    assert.deepEqual(
      [
        await app.page.getByRole('article', { name: 'You' }).count(),
        await app.page.getByRole('article', { name: 'Note to the model' }).count(),
      ],
      [1, 1],
    );
    await app.log.getByText('1 source').click();
    assert.equal(
      await app.log.getByRole('link', { name: 'The almanac' }).getAttribute('href'),
      'https://example.com/a',
    );
  });

  it('gives the advice that fits a wrong address, a wrong model, a long wait, a cut and a hang', async (test) => {
    const app = await startApp(test);
    const CASES = [
      [(reply) => reply.refuseWithPage(404, '404 page not found'), /^There is no chat API at that address.*\/v1/],
      [(reply) => reply.refuse(404, 'The model "x" does not exist'), /check the model's name/],
      [(reply) => reply.refuse(429, 'Slow down', { 'retry-after': '3600' }), /^The server asks you to wait 60 minutes/],
      [
        async (reply) => {
          reply.say('Half');
          await app.see('Half');
          reply.cut();
        },
        /^The connection broke[^\n]*$/,
      ],
    ];
    for (const [fail, advice] of CASES) {
      await app.button('New chat').click();
      await fail(await app.ask('Go'));
      assert.match(await app.page.getByRole('alert').textContent(), advice);
    }
    await app.button('Retry').click();
    const hung = await app.model.next();
    await app.page.evaluate(() => {
      const now = Date.now;
      Date.now = () => now() + 30_000;
    });
    await app.see('stop and then retry or pick another model');
    await app.finish(hung, 'At last');
  });
});
