import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { CLOCK, LIMIT, PNG, startServer, useApp, withKind } from './app.js';

const said = (reply) => reply.body.messages.map(({ content }) => content);
const queued = (app, text) => app.page.getByRole('group', { name: 'Queued message' }).filter({ hasText: text });

/** Types `text`, unless it is null, and presses Enter at the time `at`, with no other event in between. */
const enterAt = (tab, text, at) =>
  tab.box.evaluate(
    async (box, [text, at]) => {
      await new Promise((resolve) => setTimeout(resolve, at - Date.now()));
      if (text !== null) Object.assign(box, { value: text }).dispatchEvent(new InputEvent('input', { bubbles: true }));
      box.dispatchEvent(new KeyboardEvent('keydown', { key: 'Enter', bubbles: true }));
    },
    [text, at],
  );

describe('messages that are sent during a reply', LIMIT, () => {
  const startApp = useApp();

  for (const kind of ['Agent', 'Session']) {
    const start = withKind(startApp, kind);

    async function startWithTwoTabs(test) {
      const app = await start(test);
      await app.exchange('One', 'Two');
      const other = await app.openTab(app.page.url());
      await other.see('Two');
      await other.idle();
      return [app, other];
    }

    it(`are queued, can be withdrawn, and get a reply each, on a phone too: ${kind}`, async (test) => {
      const app = await start(test);
      await app.asPhone();
      const first = await app.ask('One');
      await app.box.fill('Again');
      await app.button('Send').click();
      for (const text of ['Never mind', 'Again']) {
        await app.page.waitForFunction(() => document.getElementById('message').value === '');
        await app.enter(text);
      }
      await queued(app, 'Again').nth(1).waitFor();
      await queued(app, 'Never mind').getByRole('button', { name: 'Withdraw' }).click();
      await queued(app, 'Never mind').waitFor({ state: 'detached' });
      first.say('A').end();
      const second = await app.model.next();
      assert.deepEqual(said(second), ['One', 'A', 'Again']);
      second.say('B').end();
      await app.finish(await app.model.next(), 'C');
      assert.deepEqual(await app.texts(), ['One', 'A', 'Again', 'B', 'Again', 'C']);
      assert.equal(await app.box.inputValue(), 'Never mind');
    });

    it(`outlast a reload, after which Retry gives each its own reply: ${kind}`, async (test) => {
      const app = await start(test);
      await app.ask('One');
      for (const text of ['Two', 'Three']) {
        await app.enter(text);
        await (kind === 'Agent' ? app.untilQueued(text) : queued(app, text).waitFor());
      }
      await app.page.reload();
      await app.button('Retry').click();
      for (const question of ['One', 'Two', 'Three']) {
        const reply = await app.model.next();
        assert.equal(said(reply).at(-1), question);
        reply.say(`${question}!`).end();
      }
      await app.see('Three!');
      await app.idle();
      assert.deepEqual(await app.texts(), ['One', 'One!', 'Two', 'Two!', 'Three', 'Three!']);
    });

    it(`are each kept once if two tabs send at the same moment: ${kind}`, async (test) => {
      const [app, other] = await startWithTwoTabs(test);
      for (const gap of [0, 10, 40]) {
        const at = Date.now() + 300;
        await Promise.all([enterAt(app, `Left ${gap}`, at), enterAt(other, `Right ${gap}`, at + gap)]);
        const asked = [];
        while (asked.length < 2) {
          const reply = await app.model.next();
          asked.push(said(reply).at(-1));
          reply.say(`To ${asked.at(-1)}`).end();
        }
        assert.deepEqual(asked.toSorted(), [`Left ${gap}`, `Right ${gap}`]);
        for (const tab of [app, other]) {
          await tab.see(`To ${asked[1]}`);
          await tab.idle();
          assert.deepEqual(
            (await tab.texts()).slice(-4),
            asked.flatMap((text) => [text, `To ${text}`]),
          );
        }
      }
    });

    it(`are sent once if two tabs send the draft that they share: ${kind}`, async (test) => {
      const [app, other] = await startWithTwoTabs(test);
      await app.box.fill('Shared');
      await other.page.waitForFunction(() => document.getElementById('message').value === 'Shared');
      const at = Date.now() + 300;
      await Promise.all([enterAt(app, null, at), enterAt(other, null, at)]);
      (await app.model.next()).say('Once').end();
      for (const tab of [app, other]) {
        await tab.see('Once');
        await tab.idle();
        assert.deepEqual([await tab.texts(), await tab.box.inputValue()], [['One', 'Two', 'Shared', 'Once'], '']);
      }
    });

    for (const end of ['stops', 'closes']) {
      it(`keep their text if the tab that waits for another ${end}: ${kind}`, async (test) => {
        const [app, other] = await startWithTwoTabs(test);
        const reply = await app.ask('Three');
        await other.see('Another tab is answering');
        await other.enter('Waiting');
        await app.log.getByText('Waiting').waitFor();
        if (kind === 'Agent') await other.untilQueued('Waiting');
        await (end === 'stops' ? other.button('Stop').click() : other.page.close());
        reply.say('Four').end();
        await app.see('Four');
        // A session gives a stopped message back to the box, and an agent keeps it in the queue.
        if (kind === 'Session' && end === 'stops') {
          await app.page.waitForFunction(() => document.getElementById('message').value === 'Waiting');
          await app.button('Send').click();
        } else await app.button('Retry').click();
        await app.finish(await app.model.next(), 'At last');
        assert.deepEqual(await app.texts(), ['One', 'Two', 'Three', 'Four', 'Waiting', 'At last']);
      });
    }
  }

  it('can steer the turn under way, and give their file back when they are withdrawn', async (test) => {
    const app = await startApp(test);
    const reply = await app.ask('The time?');
    await app.pick('Attach files', [{ name: 'dot.png', content: PNG }]);
    await app.button('Remove dot.png').waitFor();
    await app.enter('Look');
    await queued(app, 'Look').getByRole('button', { name: 'Steer' }).waitFor();
    await app.enter('In words');
    await queued(app, 'In words').getByRole('button', { name: 'Steer' }).click();
    await app.see('Joins this turn');
    await queued(app, 'Look').getByRole('button', { name: 'Withdraw' }).click();
    await app.button('Remove dot.png').waitFor();
    reply.call('get_time', CLOCK).end();
    const second = await app.model.next();
    assert.equal(said(second).at(-1), 'In words');
    await app.finish(second, 'Noon');
    await app.button('Send').click();
    const last = await app.model.next();
    assert.ok(JSON.stringify(last.body.messages.at(-1)).includes(PNG.toString('base64')));
    await app.finish(last, 'A dot');
    assert.equal(await app.page.locator('.banner').count(), 0);
  });

  it('go to the model that is chosen when their turn begins, while the turn before keeps its own', async (test) => {
    const [app, next] = [await startApp(test), await startServer(test)];
    const reply = await app.ask('One');
    await app.enter('Two');
    await app.useEndpoint({ 'Base URL': next.baseURL });
    reply.call('get_time', CLOCK).end();
    (await app.model.next()).say('Noon').end();
    await app.finish(await next.next(), 'Here');
  });

  it('wait for a photo that is still being read', async (test) => {
    const app = await startApp(test);
    await app.page.evaluate(() => {
      const [decode, released] = [createImageBitmap, new Promise((resolve) => (window.release = resolve))];
      window.createImageBitmap = (file) => released.then(() => decode(file));
    });
    await app.pick('Attach files', [{ name: 'dot.png', content: PNG }]);
    await app.see('Reading the file');
    await app.enter('Look');
    await app.box.press('Enter');
    await app.page.evaluate(() => window.release());
    const reply = await app.model.next();
    assert.match(JSON.stringify(reply.body.messages), /Look.*image\/png|image\/png.*Look/);
    await app.finish(reply, 'A dot');
    assert.deepEqual(await app.texts(), ['Look', 'A dot']);
  });

  it("come back to the box in their order when a session's reply is stopped", async (test) => {
    const app = await startApp(test);
    await app.page.getByRole('radio', { name: 'Session' }).check();
    await app.ask('One');
    for (const text of ['Two', 'Three']) await app.enter(text);
    await queued(app, 'Three').waitFor();
    await app.button('Stop').click();
    await app.idle();
    assert.deepEqual([await app.box.inputValue(), await app.texts()], ['One\nTwo\nThree', []]);
  });

  it('hide neither the failure of the turn before them, nor their own after a stop', async (test) => {
    const app = await startApp(test);
    const first = await app.ask('One');
    for (const text of ['Two', 'Three']) await app.enter(text);
    await app.button('Steer').nth(1).waitFor();
    first.refuse(401, 'First refusal');
    await app.model.next();
    await app.see(/A reply failed, and the chat went on[^]*First refusal/);
    await app.button('Stop').click();
    (await app.model.next()).refuse(401, 'Last refusal');
    await app.page.locator('#turn').getByText('Last refusal').waitFor();
  });

  it('leave the box before the next key can be typed', async (test) => {
    const app = await startApp(test);
    await app.box.fill('One');
    const left = await app.box.evaluate(async (box) => {
      box.dispatchEvent(new KeyboardEvent('keydown', { key: 'Enter', bubbles: true }));
      await Promise.resolve();
      return box.value;
    });
    assert.equal(left, '');
    await app.finish(await app.model.next(), 'Two');
  });
});
