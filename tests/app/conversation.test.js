import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { LIMIT, PNG, useApp } from './app.js';

describe('a conversation in the app', LIMIT, () => {
  const startApp = useApp();

  it('streams Markdown with folded reasoning, copies code, and is there after a reload', async (test) => {
    const app = await startApp(test);
    const reply = await app.ask('Show me');
    reply.think('Let me see').say('Some **bold** text\n\n```js\nlet a = "<b>";');
    const draft = app.page.locator('#draft');
    await draft.locator('pre').getByText('let a = "<b>";').waitFor();
    assert.equal(await draft.locator('strong').textContent(), 'bold');
    await app.finish(reply, '\n```');

    await app.reload();
    assert.equal(await app.log.getByText('Let me see').isVisible(), false);
    await app.log.getByText('Reasoning').click();
    await app.see('Let me see');
    await app.page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
    await app.button('Copy code').click();
    await app.page.locator('#spoken').getByText('Copied').waitFor();
    assert.equal(await app.page.evaluate(() => navigator.clipboard.readText()), 'let a = "<b>";');
  });

  for (const kind of ['Agent', 'Session']) {
    it(`shows live arguments and runs the clock: ${kind}`, async (test) => {
      const app = await startApp(test);
      await app.page.getByRole('radio', { name: kind }).check();
      await app.button('What time is it in Tokyo?').click();
      const reply = await app.model.next();
      assert.equal(reply.body.tool_choice, 'required');
      reply.call('get_time', '{"message":"Looking","timeZone":"Asia/Shanghai","city":"Bei');
      await app.page.getByRole('group', { name: 'Tool get_time' }).getByText('Bei', { exact: true }).waitFor();
      reply.moreArguments('jing"}').end();
      const second = await app.model.next();
      assert.notEqual(second.body.tool_choice, 'required');
      assert.match(second.body.messages.at(-1).content, /^\d\d:\d\d in Beijing$/);
      await app.finish(second, 'Late.');
      await app.reload();
      assert.deepEqual((await app.texts()).slice(-2), [second.body.messages.at(-1).content, 'Late.']);
      await app.chats.getByText(`${kind} ·`).waitFor();
    });
  }

  it('keeps an approval over a reload, and takes approve and deny', async (test) => {
    const app = await startApp(test);
    (await app.ask('Where am I?')).call('get_locale', '{"reason":"To know"}').end();
    await app.button('Approve').waitFor();
    await app.page.reload();
    await app.see('To know');
    assert.ok(await app.button('Send').isDisabled());
    await app.button('Approve').click();
    const approved = await app.model.next();
    assert.match(approved.body.messages.at(-1).content, /timeZone/);
    approved.call('get_locale', '{"reason":"Once more"}').end();
    await app.button('Deny').click();
    const denied = await app.model.next();
    assert.doesNotMatch(denied.body.messages.at(-1).content, /timeZone/);
    await app.finish(denied, 'Fine.');
    assert.deepEqual(await app.log.locator('.state').allTextContents(), ['Done', 'Denied']);
  });

  it('shows an unknown outcome after a reload while a tool runs', async (test) => {
    const app = await startApp(test);
    (await app.ask('Where am I?')).call('get_locale', '{"reason":"To know"}').end();
    await app.button('Approve').waitFor();
    await app.page.evaluate(async () => {
      const { navigation } = await import('./navigation.js');
      const service = navigation.chat.agent.service;
      const hang = () => new Promise(() => (window.isRunning = true));
      service
        .hook()
        .beforeSend()
        .do(() => (service.tools().get('get_locale').execute = hang));
    });
    await app.button('Approve').click();
    await app.page.waitForFunction(() => window.isRunning);
    await app.see('Running…');
    await app.reload();
    await app.see('Outcome unknown');
    await app.button('Retry').click();
    await app.finish(await app.model.next(), 'I cannot tell.');
    assert.equal((await app.texts()).at(-1), 'I cannot tell.');
  });

  it('marks a stopped reply as interrupted, and retries without it', async (test) => {
    const app = await startApp(test);
    (await app.ask('Go')).say('Half a');
    await app.see('Half a');
    await app.button('Stop').click();
    await app.see('Interrupted');
    await app.button('Retry').click();
    const retry = await app.model.next();
    assert.deepEqual(retry.body.messages, [{ role: 'user', content: 'Go' }]);
    await app.finish(retry, 'Whole');
    assert.deepEqual(await app.texts(), ['Go', 'Whole']);
  });

  it("keeps an agent's reply as interrupted after a reload in mid-stream", async (test) => {
    const app = await startApp(test);
    (await app.ask('Go')).say('Half a');
    await app.untilStored('Half a');
    await app.reload();
    await app.see('Interrupted');
    assert.deepEqual(await app.texts(), ['Go', 'Half a']);
    assert.equal(await app.box.inputValue(), '');
  });

  it("gives a session's question back after a stop", async (test) => {
    const app = await startApp(test);
    await app.page.getByRole('radio', { name: 'Session' }).check();
    await app.exchange('One', 'Two');
    (await app.ask('Go')).say('Half a');
    await app.see('Half a');
    await app.button('Stop').click();
    await app.idle();
    assert.deepEqual(await app.texts(), ['One', 'Two']);
    assert.equal(await app.box.inputValue(), 'Go');
  });

  for (const kind of ['Agent', 'Session']) {
    it(`says what to do about a refused key, and retries with a new one: ${kind}`, async (test) => {
      const app = await startApp(test);
      await app.page.getByRole('radio', { name: kind }).check();
      (await app.ask('Go')).refuse(401, 'No such key');
      assert.match(await app.page.getByRole('alert').textContent(), /API key in the model settings[^]*No such key/);
      await app.useEndpoint({ 'API key': 'sesame' });
      await app.page.getByRole('alert').waitFor({ state: 'detached' });
      await app.button('Retry').click();
      const retry = await app.model.next();
      assert.equal(retry.headers.authorization, 'Bearer sesame');
      await app.finish(retry, 'In');
      assert.deepEqual(await app.texts(), ['Go', 'In']);

      assert.doesNotMatch(await app.stored(), /sesame/);
      await app.page.reload();
      await app.page.getByRole('dialog').getByText('Enter it again').waitFor();
      assert.equal(await app.page.getByLabel('API key').inputValue(), '');
    });

    it(`leaves old turns out of a request that would pass the token limit: ${kind}`, async (test) => {
      const app = await startApp(test);
      await app.page.getByRole('radio', { name: kind }).check();
      await app.exchange('First', 'word '.repeat(6000));
      assert.deepEqual((await app.exchange('Second', 'Yes')).body.messages, [{ role: 'user', content: 'Second' }]);
      await app.see('the model did not see 1 earlier turn');
    });
  }

  it('edits, regenerates and switches between the branches', async (test) => {
    const app = await startApp(test);
    await app.exchange('Cats?', 'Meow');
    await app.button('Regenerate').click();
    (await app.model.next()).refuse(400, 'Not now');
    await app.button('Retry').click();
    await app.finish((await app.model.next()).think('Again'), 'Purr');
    await app.page.getByRole('group', { name: 'Version 2 of 2' }).waitFor();
    await app.button('Previous version').click();
    await app.see('Meow');

    await app.button('Edit').click();
    await app.page.getByLabel('Edited message').fill('Dogs?');
    await app.button('Save and send').click();
    await app.finish(await app.model.next(), 'Woof');
    await app.reload();
    assert.deepEqual(await app.texts(), ['Dogs?', 'Woof']);
    await app.button('Previous version').click();
    await app.see('Cats?');
    assert.deepEqual(await app.texts(), ['Cats?', 'Purr']);
  });

  it('attaches picked, pasted and dropped files, and refuses at once one that it cannot take', async (test) => {
    const app = await startApp(test);
    await app.pick('Attach files', [
      { name: 'dot.png', content: PNG },
      { name: 'bad.bin', content: [0xff, 0xfe, 0, 0xdc] },
    ]);
    assert.match(await app.page.getByRole('alert').textContent(), /bad\.bin/);
    await app.transfer('paste', '#message', 'pasted.txt', 'from the clipboard');
    await app.transfer('drop', '#scroller', 'dropped.txt', 'from the desktop');
    await app.page.getByRole('list', { name: 'Attachments' }).getByRole('listitem').nth(2).waitFor();

    const sent = JSON.stringify((await app.exchange('Look', 'Seen')).body.messages);
    for (const part of [PNG.toString('base64'), 'from the clipboard', 'from the desktop'])
      assert.ok(sent.includes(part), part);
    await app.reload();
    await app.page.waitForFunction(() => document.querySelector('.attachment img')?.naturalWidth === 1);
    assert.equal(await app.log.locator('.attachment').count(), 3);
  });

  it('goes on answering in a chat that is out of view', async (test) => {
    const app = await startApp(test);
    const reply = await app.ask('Slow one');
    await app.button('New chat').click();
    await app.exchange('Quick one', 'Quick');
    await app.chats.getByText('Slow one').click();
    await app.button('Stop').waitFor();
    await app.finish(reply, 'Slow');
    assert.deepEqual(await app.texts(), ['Slow one', 'Slow']);
  });

  it('keeps two tabs in step: a turn, an approval, a title and a deletion', async (test) => {
    const app = await startApp(test);
    await app.exchange('Shared', 'Yes');
    const other = await app.openTab(app.page.url());
    await other.see('Yes');
    const reply = (await app.ask('Where am I?')).say('Checking');
    await other.see('Another tab is answering');
    reply.call('get_locale', '{"reason":"To know"}').end();
    await other.button('Approve').click();
    await other.finish(await app.model.next(), 'Here');
    await app.log.getByText('Here', { exact: true }).waitFor();
    assert.deepEqual(await app.texts(), await other.texts());
    assert.equal(await app.button('Approve').count(), 0);

    await other.button('Options for Shared').click();
    await other.page.getByLabel('Title').fill('Ours');
    await other.button('Rename').click();
    await app.page.getByRole('heading', { name: 'Ours' }).waitFor();
    await other.option('Ours', 'Delete');
    await app.see('deleted in another tab');
    await app.page.getByText('No chats yet').waitFor();
    assert.deepEqual(await app.texts(), []);
  });
});
