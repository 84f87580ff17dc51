import { assert } from 'chai';
import { assertEmpty, assertRefused, openChat, openChatMidTurn, stateOf } from '../../support/page/chat.js';
import { rejects } from '../../support/page/failures.js';
import { assistant, call, calling, jsonl, reply, say, system, user } from '../../support/page/messages.js';
import { interceptedStorage } from '../../support/page/storage.js';

const greet = (session) => session.open(say('greet'));

async function assertHoldsOnly(chat, { content, timestamp }) {
  const row = assistant(content, { timestamp });
  assert.isTrue(Number.isInteger(timestamp));
  assert.deepEqual(await stateOf(chat), { history: [assistant(content)], transcript: [row], file: jsonl(row) });
}

describe('open()', () => {
  it('stores the reply alone', async () => {
    const chat = await openChat({ replies: ['Ahoy'] });
    const result = await greet(chat.session);
    assert.deepEqual(chat.lastSent(), [user('greet')]);
    assert.equal(result.message.content, 'Ahoy');
    assert.notProperty(result, 'retained');
    await assertHoldsOnly(chat, result.message);
  });

  it('is the same after a reload', async () => {
    const chat = await openChat();
    const { message } = await greet(chat.session);
    await assertHoldsOnly(await chat.reopen(), message);
  });

  it('sends the prompt, the context and the bootstrap, with its own options', async () => {
    const { signal } = new AbortController();
    const { session, requests } = await openChat({
      systemPrompt: 'sys',
      contextBuilder: ({ input }) => `about ${input}`,
    });
    await session.open({ ...say('greet', { role: 'user', persist: false }), request: { seed: 1 }, signal });
    assert.deepEqual(requests, [{ seed: 1, signal, messages: [system('sys'), user('about greet'), user('greet')] }]);
  });

  it('never streams', async () => {
    const ai = { fetchRequest: () => reply('Fetched'), streamRequest: () => reply('Streamed') };
    assert.equal((await greet((await openChat({ ai })).session)).message.content, 'Fetched');
  });

  it('starts no memory job', async () => {
    const { session, requests } = await openChat({ memory: true });
    await greet(session);
    assert.isFalse(await session.settleMemory());
    assert.lengthOf(requests, 1);
  });

  for (const method of ['open', 'send']) {
    it(`is refused after a successful ${method}`, async () => {
      const chat = await openChat();
      await chat.session[method](say('Hi'));
      await assertRefused(chat, greet, 'OPENING_EXISTS');
      assert.lengthOf(chat.requests, 1);
    });
  }

  it('is refused when another session has opened the chat meanwhile', async () => {
    const chat = await openChat();
    await greet((await chat.reopen()).session);
    await rejects(greet(chat.session), 'OPENING_EXISTS');
    assert.lengthOf(await chat.rows(), 1);
  });

  it('checks input, then busy, then persistence', async () => {
    const { session, entity, gate, turn } = await openChatMidTurn((session) => session.send(say('Hi')));
    entity.persist = false;
    await rejects(session.open(say('')), TypeError);
    await rejects(greet(session), 'BUSY');
    gate.open(reply('Ahoy'));
    await turn;
  });

  it('checks persistence, then the signal, then the history', async () => {
    const { session, entity } = await openChat();
    await greet(session);
    const aborted = { ...say('greet'), signal: AbortSignal.abort() };
    await rejects(session.open(aborted), 'ABORTED');
    entity.persist = false;
    await rejects(session.open(aborted), 'PERSISTENCE_UNAVAILABLE');
  });

  const badInputs = {
    'no message': {},
    'a persisted bootstrap': say('greet', { persist: true }),
    'the tool role': say('greet', { role: 'tool' }),
    'an extra field on the message': say('greet', { images: [] }),
    'a response option': { ...say('greet'), response: {} },
    'a batch': { messages: [user('greet')] },
  };
  for (const [what, input] of Object.entries(badInputs)) {
    it(`rejects ${what}`, async () => {
      await assertRefused(await openChat(), (session) => session.open(input), TypeError);
    });
  }

  const badReplies = {
    'only calls': [calling(call('a', 'Port A')), 'INVALID_OPENING_RESPONSE'],
    'text and calls': [reply('Ahoy', { tool_calls: [call('a', 'Port A')] }), 'INVALID_OPENING_RESPONSE'],
    'only reasoning': [reply('', { reasoning_content: 'Hm' }), 'INVALID_OPENING_RESPONSE'],
    nothing: [reply(' '), 'INVALID_RESPONSE'],
  };
  for (const [what, [response, code]] of Object.entries(badReplies)) {
    it(`refuses a reply with ${what}, and can be tried again`, async () => {
      const chat = await openChat({ replies: [response] });
      await assertRefused(chat, greet, code);
      await assertHoldsOnly(chat, (await greet(chat.session)).message);
    });
  }
});

describe('open() and the entity’s persist', () => {
  const moments = {
    'off at the call, though on right after': [false, true],
    'on at the call, but off right after': [true, false],
    'truthy but not true': [1, 1],
  };
  for (const [what, [atCall, after]] of Object.entries(moments)) {
    it(`fails before any work when it is ${what}`, async () => {
      const chat = await openChat({ contextBuilder: () => assert.fail('context was built') });
      chat.entity.persist = atCall;
      const opening = greet(chat.session);
      chat.entity.persist = after;
      await rejects(opening, 'PERSISTENCE_UNAVAILABLE');
      assert.isEmpty(chat.requests);
      await assertEmpty(chat);
    });
  }

  it('fails with the result as cause when it is switched off mid-request', async () => {
    const chat = await openChatMidTurn(greet);
    const response = reply('Ahoy');
    chat.entity.persist = false;
    chat.gate.open(response);
    const error = await rejects(chat.turn, 'PERSISTENCE_UNAVAILABLE');
    assert.strictEqual(error.cause.providerResponse, response);
    await assertEmpty(chat);

    chat.entity.persist = true;
    const { message } = await chat.session.open(say('again'));
    assert.deepEqual(chat.lastSent(), [user('again')]);
    await assertHoldsOnly(chat, message);
  });

  it('succeeds when it is switched off after the write began', async () => {
    const { storage, holdNextWrite } = interceptedStorage();
    const chat = await openChat({ storage });
    const write = holdNextWrite();
    const opening = greet(chat.session);
    await write.reached;
    chat.entity.persist = false;
    write.open();
    await assertHoldsOnly(chat, (await opening).message);
  });
});
