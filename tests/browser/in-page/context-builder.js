import { assert } from 'chai';
import { assertRefused, openChat } from '../../support/page/chat.js';
import { answer, assistant, call, calling, say, system, toolResult, user } from '../../support/page/messages.js';

async function openRecordingChat(options) {
  const seen = [];
  const contextBuilder = (argument) => void seen.push(argument);
  return { seen, ...(await openChat({ contextBuilder, ...options })) };
}

describe('contextBuilder', () => {
  it('adds a user message before the input, for that request only', async () => {
    const chat = await openChat({ contextBuilder: async ({ input }) => `notes for ${input}` });
    await chat.session.send(say('one'));
    await chat.session.send(say('two'));
    assert.deepEqual(chat.lastSent(), [user('one'), assistant('ok'), user('notes for two'), user('two')]);
    assert.deepEqual(await chat.session.history(), [user('one'), assistant('ok'), user('two'), assistant('ok')]);
    assert.notInclude(await chat.file(), 'notes');
  });

  it('gets the input, the history and a null signal', async () => {
    const { session, seen } = await openRecordingChat({ systemPrompt: 'sys' });
    await session.send(say('one'));
    await session.send(say('two'));
    assert.deepEqual(seen[1], { input: 'two', history: [system('sys'), user('one'), assistant('ok')], signal: null });
  });

  it("gets the caller's own signal", async () => {
    const { signal } = new AbortController();
    const { session, seen } = await openRecordingChat();
    await session.send({ ...say('Hi'), signal });
    assert.strictEqual(seen[0].signal, signal);
  });

  it('gets a copy of the history', async () => {
    const contextBuilder = ({ history }) => void (history[0].content = 'changed');
    const chat = await openChat({ systemPrompt: 'sys', contextBuilder });
    await chat.session.send(say('Hi'));
    assert.deepEqual(chat.lastSent(), [system('sys'), user('Hi')]);
  });

  it('does not run for tool results', async () => {
    const { session, seen } = await openRecordingChat({ replies: [calling(call('a', 'Port A'))] });
    await session.send(say('Swim?'));
    await session.send(answer(toolResult('a')));
    assert.lengthOf(seen, 1);
  });

  for (const value of [undefined, null, '', ' \n']) {
    it(`adds nothing for ${JSON.stringify(value)}`, async () => {
      const chat = await openChat({ contextBuilder: () => value });
      await chat.session.send(say('Hi'));
      assert.deepEqual(chat.lastSent(), [user('Hi')]);
    });
  }

  for (const value of [0, false, ['notes'], { content: 'notes' }]) {
    it(`fails the turn for ${JSON.stringify(value)}`, async () => {
      const chat = await openChat({ contextBuilder: () => value });
      await assertRefused(chat, (session) => session.send(say('Hi')), TypeError);
      assert.isEmpty(chat.requests);
    });
  }

  it('fails the turn with its own error', async () => {
    const error = new Error('no notes');
    const chat = await openChat({ contextBuilder: () => Promise.reject(error) });
    await assertRefused(chat, (session) => session.send(say('Hi')), error);
    assert.isEmpty(chat.requests);
  });
});
