import { assert } from 'chai';
import {
  assertEmpty,
  assertGoesOn,
  assertRefused,
  openChat,
  openChatMidTurn,
  openStoredChat,
  stateOf,
} from '../../support/page/chat.js';
import { throws } from '../../support/page/failures.js';
import {
  answer,
  assistant,
  call,
  calling,
  contents,
  jsonl,
  reply,
  say,
  system,
  toolResult,
  user,
} from '../../support/page/messages.js';
import { interceptedStorage } from '../../support/page/storage.js';

describe('persist: false', () => {
  it('leaves no trace', async () => {
    const chat = await openChat({ systemPrompt: 'sys' });
    assert.isFalse((await chat.session.send(say('Secret', { persist: false }))).retained);
    assert.deepEqual(await stateOf(chat), { history: [system('sys')], transcript: [], file: null });
    assert.isTrue((await chat.session.send(say('Hi'))).retained);
    assert.deepEqual(chat.lastSent(), [system('sys'), user('Hi')]);
  });

  it('sees the whole history', async () => {
    const chat = await openChat();
    await chat.session.send(say('Hi'));
    await chat.session.send(say('Secret', { persist: false }));
    assert.deepEqual(chat.lastSent(), [user('Hi'), assistant('ok'), user('Secret')]);
  });

  it('never makes its calls pending', async () => {
    const chat = await openChat({ replies: [calling(call('a', 'Port A'))] });
    await chat.session.send(say('Swim?', { persist: false }));
    await assertRefused(chat, (session) => session.send(answer(toolResult('a'))), 'INVALID_TOOL_MESSAGE');
    await assertGoesOn(chat);
  });

  for (const persist of [true, false]) {
    it(`needs response.persist to be absent or ${persist} when the message's is ${persist}`, async () => {
      const chat = await openChat();
      const send = (response) => chat.session.send({ ...say('Hi', { persist }), response });
      assert.equal((await send({})).retained, persist);
      assert.equal((await send({ persist })).retained, persist);
      await assertRefused(chat, () => send({ persist: !persist }), 'INCOHERENT_PERSISTENCE');
      const turn = { requestMessage: user('Hi'), assistantMessage: assistant('x') };
      throws(
        () => chat.entity.addTurn({ ...turn, messagePersist: persist, responsePersist: !persist }),
        'INCOHERENT_PERSISTENCE',
      );
    });
  }
});

describe('an entity that is switched off', () => {
  it('keeps its turns from later requests, memory and save()', async () => {
    const chat = await openChat({ memory: true });
    const { session, entity, requests } = chat;
    await session.send(say('Kept'));
    await session.settleMemory();
    entity.persist = false;
    for (const text of ['Secret 1', 'Secret 2', 'Secret 3']) {
      assert.isFalse((await session.send(say(text))).retained);
      assert.deepEqual(chat.lastSent(), [user('Kept'), assistant('ok'), user(text)]);
    }
    entity.persist = true;
    await entity.save();
    await session.send(say('Later'));
    await session.settleMemory();
    assert.lengthOf(requests, 7);
    assert.notInclude(JSON.stringify(requests.slice(5)), 'Secret');
    assert.deepEqual(contents(await chat.rows()), ['Kept', 'ok', 'Later', 'ok']);
  });

  async function assertNotRetained(chat, turn) {
    assert.isFalse((await turn).retained);
    assert.isFalse(await chat.entity.save());
    await assertEmpty(chat);
  }

  for (const off of [false, null, undefined, 0, '']) {
    it(`does not retain a turn begun while persist was ${JSON.stringify(off)}`, async () => {
      const chat = await openChat();
      chat.entity.persist = off;
      const turn = chat.session.send(say('Hi'));
      chat.entity.persist = true;
      await assertNotRetained(chat, turn);
    });

    it(`does not retain a turn when persist becomes ${JSON.stringify(off)} before the reply`, async () => {
      const chat = await openChatMidTurn((session) => session.send(say('Hi')));
      chat.entity.persist = off;
      chat.gate.open(reply('Ahoy'));
      await assertNotRetained(chat, chat.turn);
    });
  }

  it('does not retain a turn when onToolCall switches it off', async () => {
    const chat = await openChat({ replies: [calling(call('a', 'Port A'))] });
    await assertNotRetained(chat, chat.session.stream(say('Hi'), { onToolCall: () => (chat.entity.persist = false) }));
  });

  it('completes a write that has begun', async () => {
    const { storage, holdNextWrite } = interceptedStorage();
    const { session, entity, rows } = await openChat({ storage });
    const write = holdNextWrite();
    const turn = session.send(say('Hi'));
    await write.reached;
    entity.persist = false;
    write.open();
    assert.isTrue((await turn).retained);
    assert.deepEqual(contents(await session.history()), ['Hi', 'ok']);
    assert.deepEqual(contents(await rows()), ['Hi', 'ok']);
  });

  it('adds nothing through its adders', async () => {
    const stored = jsonl({ ...user('Hi'), mood: 1 }, assistant('Ahoy', { reasoning_content: 'Hm' }));
    const { entity, file, requests } = await openStoredChat(stored, { memory: true });
    const memoryRequest = (messages) => requests.push(messages);
    entity.persist = false;
    const added = await Promise.all([
      entity.addUserMessage('x'),
      entity.addAIMessage('x'),
      entity.addToolExchange({ id: 'a', name: 'tide', arguments: { message: 'x' }, result: 'x' }),
      entity.addTurn({ requestMessage: user('x'), assistantMessage: assistant('x'), memoryRequest }),
    ]);
    assert.deepEqual(added, [false, false, false, false]);
    assert.isFalse(await entity.settleMemory());
    assert.isEmpty(requests);
    entity.persist = true;
    await entity.save();
    assert.equal(await file(), stored);
    assert.deepEqual(entity.messages, [user('Hi'), assistant('Ahoy')]);
  });
});

describe('a retained turn', () => {
  it('needs only a truthy persist on the entity', async () => {
    const { session, entity } = await openChat();
    entity.persist = 'yes';
    assert.isTrue((await session.send(say('Hi'))).retained);
  });

  it('is forgotten when its write fails', async () => {
    const { storage, failNextWrite } = interceptedStorage();
    const chat = await openChat({ storage });
    await assertRefused(chat, (session) => session.send(say('lost')), failNextWrite());
    await assertGoesOn(chat);
    assert.deepEqual(chat.lastSent(), [user('Still there?')]);
  });

  it('says so on the result alone', async () => {
    const { session, requests } = await openChat();
    for (const persist of [true, false, true]) {
      const result = await session.send(say('Hi', { persist }));
      assert.equal(result.retained, persist);
      assert.notProperty(result.message, 'retained');
    }
    assert.notInclude(JSON.stringify(requests), 'retained');
  });
});
