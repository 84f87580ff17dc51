import { assert } from 'chai';
import { assertGoesOn, assertRefused, openChat, stateOf } from '../../support/page/chat.js';
import { throws } from '../../support/page/failures.js';
import {
  answer,
  assistant,
  call,
  calling,
  contents,
  reply,
  requested,
  say,
  system,
  toolResult,
  untimed,
  user,
} from '../../support/page/messages.js';
import { interceptedStorage } from '../../support/page/storage.js';
import { stubClock } from '../../support/page/stubs.js';

const twoCalls = () =>
  assistant('', { reasoning_content: 'Compare', tool_calls: [call('a', 'Port A'), call('b', 'Port B')] });
const bothResults = () => answer(toolResult('a'), toolResult('b'));

async function openPendingChat({ replies = [], ...options } = {}) {
  const chat = await openChat({ replies: [{ message: twoCalls() }, ...replies], ...options });
  await chat.session.send(say('Swim?'));
  return chat;
}

describe('a tool round', () => {
  it('shows in history and transcript, first pending and then settled', async () => {
    const clock = stubClock(10);
    const tail = assistant('One moment', { tool_calls: [call('c1', 'Checking tides')] });
    const { session } = await openChat({
      systemPrompt: 'Be brief',
      aiName: 'Pip',
      replies: [{ message: tail }, 'Wait an hour'],
    });
    const start = [system('Be brief'), user('Swim?')];
    const firstRows = [
      { ...user('Swim?'), timestamp: 10 },
      assistant('One moment', { name: 'Pip', timestamp: 10 }),
      { ...requested('Checking tides'), timestamp: 10 },
    ];
    await session.send(say('Swim?'));
    assert.deepEqual(await session.history(), [...start, tail]);
    assert.deepEqual(await session.transcript(), firstRows);

    clock.now = 20;
    await session.send({ message: toolResult('c1', { message: 'Tide is low', name: 'tide', status: 'done' }) });
    const settled = ['One moment', 'Checking tides', 'Tide is low', 'Wait an hour'];
    assert.deepEqual(await session.history(), [...start, ...settled.map((text) => assistant(text))]);
    assert.deepEqual(await session.transcript(), [
      ...firstRows,
      { role: 'tool', content: 'Tide is low', name: 'tide', status: 'done', timestamp: 20 },
      assistant('Wait an hour', { name: 'Pip', timestamp: 20 }),
    ]);
  });

  it('keeps the order, the extras and the argument text of its calls', async () => {
    const odd = {
      id: 'b',
      index: 1,
      type: 'function',
      function: { name: 'tide', strict: true, arguments: '{ "n": 12345678901234567890, "message":"Port B" }' },
    };
    const message = assistant('', { signature: { v: 1 }, tool_calls: [call('a', 'Port A'), odd] });
    const { session } = await openChat({ replies: [{ message }] });
    assert.deepEqual((await session.send(say('Swim?'))).message, message);
    assert.deepEqual((await session.history()).at(-1), message);
  });

  it('is safe from changes to the copies it hands out', async () => {
    const { session } = await openChat({ replies: [{ message: twoCalls() }] });
    const result = await session.send(say('Swim?'));
    for (const message of [result.message, result.providerResponse.message, (await session.history())[1]]) {
      message.tool_calls[0].function.name = 'changed';
    }
    (await session.transcript())[0].content = 'changed';
    assert.deepEqual(await session.history(), [user('Swim?'), twoCalls()]);
    assert.equal((await session.transcript())[0].content, 'Swim?');
  });

  it('settles summaries in the order they were submitted', async () => {
    const { session } = await openPendingChat();
    await session.send(answer(toolResult('b', { message: 'B high' }), toolResult('a', { message: 'A low' })));
    assert.deepEqual(contents(await session.history()), ['Swim?', 'Port A', 'Port B', 'B high', 'A low', 'ok']);
  });

  it('leaves no row for a result without a summary', async () => {
    const { session, rows } = await openPendingChat();
    await session.send(bothResults());
    assert.deepEqual(contents(await session.history()), ['Swim?', 'Port A', 'Port B', 'ok']);
    assert.deepEqual(contents(await rows()), ['Swim?', 'Port A', 'Port B', 'ok']);
  });

  it('settles when the continuation makes new calls, even under an old id', async () => {
    const next = calling(call('a', 'Port C'));
    const { session } = await openPendingChat({ replies: [next] });
    await session.send(bothResults());
    assert.deepEqual(await session.history(), [user('Swim?'), assistant('Port A'), assistant('Port B'), next.message]);
    await session.send(answer(toolResult('a')));
    assert.deepEqual(contents(await session.history()), ['Swim?', 'Port A', 'Port B', 'Port C', 'ok']);
  });

  it('settles when the continuation has nothing to store', async () => {
    const chat = await openPendingChat({ replies: [reply('', { reasoning_content: 'Hm' })] });
    await chat.session.send(bothResults());
    assert.deepEqual(await chat.session.history(), [user('Swim?'), assistant('Port A'), assistant('Port B')]);
    await assertGoesOn(chat);
  });

  it('is not pending after a reload', async () => {
    const chat = await (await openPendingChat()).reopen();
    assert.deepEqual(await chat.session.history(), [user('Swim?'), assistant('Port A'), assistant('Port B')]);
    await assertRefused(chat, (session) => session.send(bothResults()), 'INVALID_TOOL_MESSAGE');
    await assertGoesOn(chat);
  });
});

describe('a round answered with summaries', () => {
  const settled = [user('Swim?'), ...['Port A', 'Port B', 'A low', 'B high', 'Pick B'].map((text) => assistant(text))];
  let chat;

  beforeEach(async () => {
    chat = await openPendingChat({ replies: ['Pick B'] });
    await chat.session.send(
      answer(
        toolResult('a', { message: 'A low', name: 'tide-a', status: 'done', extra: 1 }),
        toolResult('b', { message: 'B high', name: 'tide-b', status: 'stale', extra: 1, persist: true }),
      ),
    );
  });

  it('sends the raw calls and results, without their public fields', () => {
    assert.deepEqual(chat.lastSent(), [
      user('Swim?'),
      twoCalls(),
      toolResult('a', { extra: 1 }),
      toolResult('b', { extra: 1 }),
    ]);
  });

  it("settles into plain entries in history and the entity's messages", async () => {
    assert.deepEqual(await chat.session.history(), settled);
    assert.deepEqual(chat.entity.messages, settled);
  });

  it('stores only what a person may read', async () => {
    const rows = await chat.rows();
    assert.deepEqual(untimed(rows), [
      user('Swim?'),
      requested('Port A'),
      requested('Port B'),
      { role: 'tool', content: 'A low', name: 'tide-a', status: 'done' },
      { role: 'tool', content: 'B high', name: 'tide-b', status: 'stale' },
      assistant('Pick B'),
    ]);
    assert.isTrue(rows.every((row) => Number.isInteger(row.timestamp)));
  });

  it('sends no raw result again', async () => {
    await chat.session.send(say('Thanks'));
    assert.deepEqual(chat.lastSent(), [...settled, user('Thanks')]);
  });
});

describe('while calls are pending', () => {
  const unretained = { persist: false };
  const cases = {
    'a user turn': [say('Hi'), 'TOOL_RESULT_REQUIRED'],
    'an unretained user turn': [say('Hi', unretained), 'TOOL_RESULT_REQUIRED'],
    'one result of two': [{ message: toolResult('a') }, 'TOOL_RESULT_REQUIRED'],
    'an incomplete batch': [answer(toolResult('a')), 'TOOL_RESULT_REQUIRED'],
    'a result for no call': [answer(toolResult('a'), toolResult('b'), toolResult('c')), 'INVALID_TOOL_MESSAGE'],
    'a repeated result': [answer(toolResult('a'), toolResult('a'), toolResult('b')), 'INVALID_TOOL_MESSAGE'],
    'unretained results': [answer(toolResult('a', unretained), toolResult('b', unretained)), 'INCOHERENT_PERSISTENCE'],
    'a batch of mixed persist': [answer(toolResult('a'), toolResult('b', unretained)), 'INCOHERENT_PERSISTENCE'],
  };
  for (const [what, [input, code]] of Object.entries(cases)) {
    it(`${what} is refused, and the calls can still be answered`, async () => {
      const chat = await openPendingChat();
      await assertRefused(chat, (session) => session.send(input), code);
      assert.lengthOf(chat.requests, 1);
      assert.isTrue((await chat.session.send(bothResults())).retained);
    });
  }

  it("the entity's adders throw", async () => {
    const { entity } = await openPendingChat();
    const exchange = { id: 'c', name: 'tide', arguments: { message: 'Port C' }, result: 'low' };
    throws(() => entity.addUserMessage('Hi'), 'TOOL_RESULT_REQUIRED');
    throws(() => entity.addAIMessage('Hi'), 'TOOL_RESULT_REQUIRED');
    throws(() => entity.addToolExchange(exchange), 'TOOL_RESULT_REQUIRED');
    throws(
      () => entity.addTurn({ requestMessage: user('Hi'), assistantMessage: assistant('x') }),
      'TOOL_RESULT_REQUIRED',
    );
  });

  it('an answer with the entity off runs once and leaves them pending', async () => {
    const chat = await openPendingChat();
    const before = await stateOf(chat);
    chat.entity.persist = false;
    assert.isFalse((await chat.session.send(bothResults())).retained);
    assert.lengthOf(chat.requests, 2);
    assert.deepEqual(await stateOf(chat), before);

    chat.entity.persist = true;
    assert.isTrue((await chat.session.send(bothResults())).retained);
    await assertGoesOn(chat);
  });

  it('a failed provider or write leaves them pending', async () => {
    const { storage, failNextWrite } = interceptedStorage();
    const offline = new Error('offline');
    const chat = await openPendingChat({ storage, replies: [offline] });
    await assertRefused(chat, (session) => session.send(bothResults()), offline);
    await assertRefused(chat, (session) => session.send(bothResults()), failNextWrite());
    assert.isTrue((await chat.session.send(bothResults())).retained);
  });
});
