import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { describe, it } from 'node:test';
import { openChatIn } from '../support/chat-tab.js';
import { useChromium } from '../support/chromium.js';
import {
  answer,
  assistant,
  call,
  calling,
  contents,
  jsonl,
  reply,
  say,
  toolResult,
  user,
} from '../support/page/messages.js';

const RETAINED = { retained: true };

const newApp = () => `test-${randomUUID()}`;
const removeChat = ({ storage, session }) => storage.delete('chats', session.fileName);
const replaceChat = ({ storage, session }, text) => storage.set('chats', session.fileName, text);

describe('across tabs', { timeout: 300_000 }, () => {
  const { openPage } = useChromium();

  /** Two tabs on one chat. `options` script the first one's provider. */
  async function openTabs(test, options) {
    const applicationId = newApp();
    const first = await openChatIn(await openPage(test), { applicationId, ...options });
    const second = await openChatIn(await openPage(test), { applicationId });
    return { first, second, applicationId };
  }

  it('a chat is the same after a reload, with nothing pending', async (test) => {
    const applicationId = newApp();
    const page = await openPage(test);
    const before = await openChatIn(page, { applicationId, replies: [calling(call('a', 'Port A'))] });
    await before.send(say('Swim?'));
    const transcript = await before.transcript();
    await page.reload();
    const after = await openChatIn(page, { applicationId });
    assert.deepEqual(contents(transcript), ['Swim?', 'Port A']);
    assert.deepEqual(await after.transcript(), transcript);
    assert.deepEqual(await after.send(say('Hi')), RETAINED);
  });

  it('turns sent at once are whole and in one order', async (test) => {
    const turnsOf = (tab) => Array.from({ length: 20 }, (_, index) => `${tab}${index}`);
    const applicationId = newApp();
    const tabs = new Map();
    for (const name of ['a', 'b']) {
      const replies = turnsOf(name).map((text) => `re ${text}`);
      tabs.set(name, await openChatIn(await openPage(test), { applicationId, replies }));
    }
    async function sendAll({ session }, inputs) {
      for (const input of inputs) await session.send(input);
    }
    await Promise.all(
      [...tabs].map(([name, tab]) =>
        tab.run(
          sendAll,
          turnsOf(name).map((text) => say(text)),
        ),
      ),
    );

    const stored = contents(await tabs.get('a').rows());
    const questions = stored.filter((_, index) => index % 2 === 0);
    assert.deepEqual(
      stored,
      questions.flatMap((text) => [text, `re ${text}`]),
    );
    for (const [name, tab] of tabs) {
      assert.deepEqual(
        questions.filter((text) => text.startsWith(name)),
        turnsOf(name),
      );
      for (const { messages } of await tab.run(({ requests }) => requests)) {
        assert.deepEqual(contents(messages), stored.slice(0, messages.length));
      }
    }
  });

  it("a tab sees the other's turn in its next request", async (test) => {
    const { first, second } = await openTabs(test);
    await first.send(say('One'));
    await second.send(say('Two'));
    assert.deepEqual(await second.lastSent(), [user('One'), assistant('ok'), user('Two')]);
    assert.deepEqual(contents(await second.transcript()), ['One', 'ok', 'Two', 'ok']);
  });

  it("a turn waits for the other tab's, while reads do not", async (test) => {
    const { first, second } = await openTabs(test, { held: true });
    const turns = [first.send(say('One'))];
    await first.asked();
    turns.push(second.send(say('Two')));
    assert.equal(await second.run(({ storage, session }) => storage.get('chats', session.fileName)), null);
    assert.deepEqual(await second.run(({ entity }) => entity.transcript), []);
    await first.release(reply('Ahoy'));
    assert.deepEqual(await Promise.all(turns), [RETAINED, RETAINED]);
    assert.deepEqual(contents(await second.lastSent()), ['One', 'Ahoy', 'Two']);
  });

  it('a tab that closes mid-turn leaves nothing, and frees the chat', async (test) => {
    const { first, second } = await openTabs(test, { held: true });
    const lost = assert.rejects(first.send(say('Lost')), /closed/);
    await first.asked();
    const waiting = second.send(say('Two'));
    await first.page.close();
    await lost;
    assert.deepEqual(await waiting, RETAINED);
    assert.deepEqual(contents(await second.rows()), ['Two', 'ok']);
  });

  it("a tool result after another tab's turn puts the raw call and its result last", async (test) => {
    const asking = calling(call('a', 'Port A'));
    const { first, second } = await openTabs(test, { replies: [asking, 'Go'] });
    await first.send(say('Swim?'));
    assert.deepEqual(await second.send(say('Between')), RETAINED);
    await first.send(answer(toolResult('a', { message: 'Low' })));

    const sent = await first.lastSent();
    assert.deepEqual(sent[0], user('Swim?'));
    assert.deepEqual(sent.slice(-4), [user('Between'), assistant('ok'), asking.message, toolResult('a')]);
    const order = ['Swim?', 'Port A', 'Between', 'ok', 'Low', 'Go'];
    for (const view of [first.rows, first.transcript, first.history]) assert.deepEqual(contents(await view()), order);
  });

  const replacements = {
    shorter: () => jsonl(user('New')),
    longer: () => jsonl(user('New'.repeat(200))),
    'just as long': (old) => old.replace('One', 'Uno'),
  };
  for (const [length, rewrite] of Object.entries(replacements)) {
    it(`a file replaced by one ${length} is noticed`, async (test) => {
      const { first, second } = await openTabs(test);
      await first.send(say('One'));
      const rows = await second.run(replaceChat, rewrite(await first.file()));
      await first.send(say('Two'));
      assert.deepEqual(contents(await first.lastSent()), [...contents(rows), 'Two']);
    });
  }

  it("a session follows another tab's turn and deletion by itself", async (test) => {
    const { first, second } = await openTabs(test);
    const untilItShows = ({ session }, count) =>
      new Promise((resolve) => {
        const check = () => session.getSnapshot().messages.length === count && resolve(session.getSnapshot().messages);
        session.subscribe(check);
        check();
      });
    await second.send(say('One'));
    assert.deepEqual(contents(await first.run(untilItShows, 2)), ['One', 'ok']);
    await second.run(removeChat);
    await first.run(untilItShows, 0);
    assert.deepEqual(await first.transcript(), []);
  });

  it('a deleted file is noticed, and its rows do not come back', async (test) => {
    const { first, second } = await openTabs(test);
    await first.send(say('One'));
    await second.run(removeChat);
    await first.send(say('Two'));
    assert.deepEqual(await first.lastSent(), [user('Two')]);
    assert.deepEqual(contents(await first.rows()), ['Two', 'ok']);
  });

  it('a file that was deleted and grew again is noticed', async (test) => {
    const { first, second } = await openTabs(test);
    await first.send(say('One'));
    await second.run(removeChat);
    await second.send(say('Uno'));
    await first.send(say('Two'));
    assert.deepEqual(contents(await first.lastSent()), ['Uno', 'ok', 'Two']);
  });

  const disruptions = { deleted: [removeChat, null], replaced: [replaceChat, jsonl(user('New'))] };
  for (const [what, [disrupt, text]] of Object.entries(disruptions)) {
    it(`a turn fails when its chat is ${what} meanwhile`, async (test) => {
      const { first, second } = await openTabs(test, { held: true });
      await second.send(say('One'));
      const turn = first.send(say('Lost'));
      await first.asked();
      await second.run(disrupt, text);
      // It does not wait for the provider.
      assert.deepEqual(await turn, { name: 'Error', code: 'AI_CHAT_TRANSACTION_SETTLED' });
      await first.release(reply('Lost too'));
      assert.equal(await first.file(), text);
      assert.deepEqual(await first.send(say('Two')), RETAINED);
    });
  }

  it('a change is heard once in each tab of the app, and in no other app', async (test) => {
    const { first, second } = await openTabs(test);
    const otherApp = newApp();
    const stranger = await openChatIn(await openPage(test), { applicationId: otherApp });
    const strangersTab = await openChatIn(first.page, { applicationId: otherApp });
    for (const tab of [first, second, stranger]) {
      await tab.run((chat) => {
        const heard = [];
        chat.heardUntilEnd = new Promise((resolve) => {
          chat.storage.subscribeChanges(({ detail: { tableName, fileName, action, remote } }) => {
            if (fileName === 'end') resolve(heard);
            else heard.push({ tableName, fileName, action, remote });
          });
        });
      });
    }
    const get = ({ storage }) => storage.get('memories', 'a.json');
    assert.deepEqual(await first.run(({ storage }) => storage.set('memories', 'a.json', { n: 1 })), { n: 1 });
    assert.deepEqual(await second.run(get), { n: 1 });
    await first.run(({ storage }) => storage.delete('memories', 'a.json'));
    assert.equal(await second.run(get), null);

    // One page's messages arrive in order, so whoever hears 'end' has heard all there is.
    for (const tab of [strangersTab, first]) {
      await tab.run(({ storage }) => storage.set('notes', 'end', ''));
    }
    const heardBy = (tab) => tab.run((chat) => chat.heardUntilEnd);
    const changes = (remote) =>
      ['write', 'delete'].map((action) => ({ tableName: 'memories', fileName: 'a.json', action, remote }));
    assert.deepEqual(await heardBy(first), changes(false));
    assert.deepEqual(await heardBy(second), changes(true));
    assert.deepEqual(await heardBy(stranger), []);
  });
});
