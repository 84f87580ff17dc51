import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { useChromium } from '../support/chromium.js';
import { calling, contents, reply } from '../support/page/messages.js';
import { serveSiteFor } from '../support/site.js';

const BOOKING = calling({ id: 'a', type: 'function', function: { name: 'book', arguments: '{"room":"a"}' } });
const SETTLED = 'AI_CHAT_TRANSACTION_SETTLED';

/**
 * Runs in the page. `held` says what waits for the gate: the first `reply`, which streams a word
 * first, the `tool`, or the `hook` on a question. The session is on a chat of its own.
 */
async function openChats({ held, replies = [], tool }) {
  const { openChat } = await import('/tests/support/page/chat.js');
  const { newGate } = await import('/tests/support/page/gate.js');
  const { openService, snapshotWhere, streaming } = await import('/tests/support/page/service.js');
  const { newStorage } = await import('/tests/support/page/storage.js');
  const [gate, storage] = [newGate(), newStorage({ applicationId: 'tabs' })];
  const chat = await openService({
    storage,
    replies: held === 'reply' ? [streaming('Ah', gate), ...replies] : replies,
    tool: { ...tool, ...(held === 'tool' && { execute: gate }) },
  });
  if (held === 'hook') chat.service.chat().hook().message('user').do(gate);
  const { session } = await openChat({ storage, chatFileName: 'session.jsonl', replies: held ? [gate] : [] });
  return { ...chat, session, gate, snapshotWhere };
}

async function controlsOf(page, options = {}) {
  const chats = await page.evaluateHandle(openChats, options);
  const run = (action, argument) => chats.evaluate(action, argument);
  return {
    page,
    run,
    /** Resolves the code of its error, if it fails. */
    ask: (text) => run(({ ask }, value) => ask(value).catch(({ code }) => code), text),
    sendInSession: (text) =>
      run(
        ({ session }, content) =>
          session.send({ message: { content } }).then(
            () => undefined,
            ({ code }) => code,
          ),
        text,
      ),
    reached: () => run(async ({ gate }) => void (await gate.reached)),
    release: (value) => run(({ gate }, outcome) => gate.open(outcome), value),
    shown: () => run(({ shown }) => shown()),
    runs: () => run(({ runs }) => runs),
    lastSent: async () => contents(await run(({ lastSent }) => lastSent().map(({ content }) => ({ content })))),
    /** Waits until the service's snapshot has this status and this many messages. */
    until: (status, length) =>
      run(
        async ({ service, snapshotWhere }, wanted) => {
          await snapshotWhere(
            service,
            (snapshot) => snapshot.status === wanted.status && snapshot.messages.length === wanted.length,
          );
        },
        { status, length },
      ),
    /** Waits until some tab is in line for a turn. */
    queued: () =>
      page.evaluate(async () => {
        while (!(await navigator.locks.query()).pending.some(({ name }) => name.includes('/turn/')));
      }),
  };
}

describe('a service across tabs', { timeout: 600_000 }, () => {
  const { openPage } = useChromium();

  for (const backend of ['opfs', 'indexeddb']) {
    /** `options` script the first tab, and the tool of both. */
    async function openTabs(test, options) {
      const url = `${await serveSiteFor(test)}/?backend=${backend}`;
      const first = await controlsOf(await openPage(test, url), options);
      return { first, second: await controlsOf(await openPage(test, url), { tool: options?.tool }) };
    }

    it(`waits its turn and sees the first, on ${backend}`, async (test) => {
      const { first, second } = await openTabs(test, { held: 'reply' });
      const turns = [first.ask('One')];
      await first.reached();
      turns.push(second.ask('Two'));
      await second.queued();
      await first.release(reply('Ahoy'));
      assert.deepEqual(await Promise.all(turns), [undefined, undefined]);
      assert.deepEqual(await second.lastSent(), ['One', 'Ahoy', 'Two']);
      await first.until('idle', 4);
      assert.deepEqual(await first.shown(), ['One', 'Ahoy', 'Two', 'ok']);
    });

    it(`shows in a live list as answering until its tab is closed, on ${backend}`, async (test) => {
      const { first, second } = await openTabs(test, { held: 'reply' });
      await first.run(({ service }) => service.chat().user('One'));
      const statuses = await second.page.evaluateHandle(async () => {
        const [{ ChatLibrary }, { newStorage }] = await Promise.all(
          ['/dist/library.js', '/tests/support/page/storage.js'].map((name) => import(name)),
        );
        const [library, seen] = [new ChatLibrary(newStorage({ applicationId: 'tabs' })), []];
        const list = async () => void seen.push((await library.list({ limit: 1 }))[0].status);
        library.subscribe(list);
        await list();
        return seen;
      });
      const until = (status) =>
        second.page.waitForFunction(([seen, status]) => seen.at(-1) === status, [statuses, status]);
      await first.run(({ service }) => void service.send());
      await until('answering');
      await second.run(({ service, snapshotWhere }) =>
        snapshotWhere(service, ({ draft }) => draft?.content).then(() => {}),
      );
      await first.page.close();
      await until('interrupted');
      await second.ask('Two');
      await until('idle');
      assert.deepEqual([...new Set(await statuses.jsonValue())], ['idle', 'answering', 'interrupted']);
    });

    it(`lets nothing between a question and its send, however slow a hook is, on ${backend}`, async (test) => {
      const { first, second } = await openTabs(test, { held: 'hook', replies: ['Ahoy'] });
      const turns = [first.ask('One')];
      await first.reached();
      turns.push(second.ask('Two'));
      // Longer than the lock is kept for a question without hooks.
      await first.page.evaluate(() => new Promise((resolve) => setTimeout(resolve, 500)));
      await first.release();
      await Promise.all(turns);
      assert.deepEqual(await second.shown(), ['One', 'Ahoy', 'Two', 'ok']);
    });

    it(`does not keep the chat for a question that is never sent, on ${backend}`, async (test) => {
      const { first, second } = await openTabs(test);
      await first.run(({ service }) => service.chat().user('One'));
      await second.ask('Two');
      assert.deepEqual(await second.shown(), ['One', 'Two', 'ok']);
    });

    it(`shows the other's reply as a draft, and as interrupted once that tab closes, on ${backend}`, async (test) => {
      const { first, second } = await openTabs(test, { held: 'reply' });
      const lost = assert.rejects(first.ask('One'), /closed/);
      await second.until('elsewhere', 1);
      while (!(await second.run(({ service }) => service.getSnapshot().draft))) await second.page.waitForTimeout(50);
      assert.equal(await second.run(({ service }) => service.getSnapshot().draft.content), 'Ah');
      await first.page.close();
      await lost;
      await second.until('idle', 2);
      assert.deepEqual(await second.shown(), ['One', 'Ah…']);
      assert.equal(await second.run(({ service }) => service.getSnapshot().draft), null);
    });

    it(`takes a running tool for a crashed one only when its tab is gone, on ${backend}`, async (test) => {
      const { first, second } = await openTabs(test, { held: 'tool', replies: [BOOKING] });
      const lost = assert.rejects(first.ask('Book'), /closed/);
      await first.reached();
      await second.page.reload();
      const reloaded = await controlsOf(second.page);
      assert.equal(await reloaded.run(({ service }) => service.getSnapshot().status), 'elsewhere');
      assert.deepEqual(await reloaded.shown(), ['Book', '']);

      const turn = reloaded.ask('Next');
      await first.page.close();
      await Promise.all([lost, turn]);
      assert.deepEqual(await reloaded.shown(), ['Book', '', 'unknown', 'Next', 'ok']);
      assert.deepEqual(await reloaded.runs(), []);
    });

    for (const decision of ['approve', 'deny']) {
      it(`decides once when one tab approves as a reloaded one says ${decision}, on ${backend}`, async (test) => {
        const tool = { needsApproval: true };
        const { first, second } = await openTabs(test, { tool, replies: [BOOKING] });
        await first.ask('Book');
        await second.until('approval', 2);
        await first.page.reload();
        const tabs = [await controlsOf(first.page, { tool }), second];
        await Promise.all(
          [decision, 'approve'].map((method, at) => tabs[at].run(({ service }, name) => service[name]('a'), method)),
        );

        const runs = (await Promise.all(tabs.map((tab) => tab.runs()))).flat();
        assert.ok(runs.length === 1 || (runs.length === 0 && decision === 'deny'));
        for (const tab of tabs) {
          await tab.until('idle', 4);
          assert.deepEqual(await tab.shown(), ['Book', '', runs.length ? 'Booked a' : 'denied', 'ok']);
        }
      });
    }

    it(`follows the other's branch and its clear, on ${backend}`, async (test) => {
      const { first, second } = await openTabs(test);
      await first.ask('One');
      await first.ask('Two');
      await second.until('idle', 4);
      await second.run(({ service, idOf }) => service.edit(idOf('One'), 'Uno'));
      await first.until('idle', 2);
      assert.deepEqual(await first.shown(), ['Uno', 'ok']);
      await first.run(({ service }) => service.chat().clear());
      await second.until('idle', 0);
    });

    it(`has a session beside it whose snapshot follows too, on ${backend}`, async (test) => {
      const { first, second } = await openTabs(test);
      await first.sendInSession('One');
      const { messages } = await second.run(({ session, snapshotWhere }) =>
        snapshotWhere(session, ({ messages }) => messages.length > 0),
      );
      assert.deepEqual(contents(messages), ['One', 'ok']);
    });

    for (const [kind, send, name] of [
      ['service', 'ask', 'chat.jsonl'],
      ['session', 'sendInSession', 'session.jsonl'],
    ]) {
      it(`ends a ${kind}'s first turn, and one that waits, when the other tab deletes the chat, on ${backend}`, async (test) => {
        const { first, second } = await openTabs(test, { held: 'reply' });
        const turns = [first[send]('Lost')];
        await first.reached();
        turns.push(second[send]('Lost too'));
        await second.queued();
        await second.run(({ storage }, key) => storage.delete('chats', key), name);
        assert.deepEqual(await Promise.all(turns), [SETTLED, SETTLED]);
        await first.release(reply('Late'));
        assert.deepEqual(await first.run(({ storage }) => storage.getAllKeys('chats')), []);

        assert.equal(await first[send]('New'), undefined);
        const rows = await second.run(({ storage }, key) => storage.get('chats', key), name);
        assert.deepEqual(contents(rows.filter(({ role }) => role)), ['New', 'ok']);
      });
    }
  }
});
