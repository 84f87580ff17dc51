import { assert } from 'chai';
import { assertEmpty, assertGoesOn, assertRefused, openChat, openChatMidTurn } from '../../support/page/chat.js';
import { rejects } from '../../support/page/failures.js';
import { newGate } from '../../support/page/gate.js';
import { call, calling, contents, reply, say } from '../../support/page/messages.js';
import { interceptedStorage } from '../../support/page/storage.js';
import { stubClock } from '../../support/page/stubs.js';

const METHODS = ['send', 'stream', 'open'];

describe('one turn at a time', () => {
  for (const first of METHODS) {
    it(`refuses other turns from the moment ${first} is called`, async () => {
      const chat = await openChat();
      const turn = chat.session[first](say('First'));
      await Promise.all(METHODS.map((second) => rejects(chat.session[second](say('Second')), 'BUSY')));
      await turn;
      assert.lengthOf(chat.requests, 1);
      await assertGoesOn(chat);
    });
  }

  it('stays busy after refusing a turn, and reports bad input first', async () => {
    const { session, gate, turn } = await openChatMidTurn((session) => session.send(say('First')));
    await rejects(session.send(say('')), TypeError);
    await rejects(session.send(say('Second')), 'BUSY');
    await rejects(session.send(say('Third')), 'BUSY');
    gate.open(reply('Done'));
    await turn;
    assert.deepEqual(contents(await session.history()), ['First', 'Done']);
  });
});

describe('the steps of a turn', () => {
  const badTools = { tools: [{ type: 'function' }] };

  it('check pending calls before the signal', async () => {
    const { session } = await openChat({ replies: [calling(call('a', 'Port A'))] });
    await session.send(say('Swim?'));
    await rejects(session.send({ ...say('Hi'), signal: AbortSignal.abort() }), 'TOOL_RESULT_REQUIRED');
  });

  it('check the signal before the tools', async () => {
    const { session } = await openChat();
    await rejects(session.send({ ...say('Hi'), request: badTools, signal: AbortSignal.abort() }), 'ABORTED');
  });

  it('check the tools before building context', async () => {
    const { session } = await openChat({ contextBuilder: () => assert.fail('context was built') });
    await rejects(session.send({ ...say('Hi'), request: badTools }), 'TOOL_MESSAGE_REQUIRED');
  });

  it('commit nothing while the provider is at work', async () => {
    const chat = await openChatMidTurn((session) => session.send(say('Hi')));
    await assertEmpty(chat);
    chat.gate.open(reply('Ahoy'));
    await chat.turn;
  });

  it('commit the history only after the write', async () => {
    const { storage, holdNextWrite } = interceptedStorage();
    const { session } = await openChat({ storage });
    const write = holdNextWrite();
    const turn = session.send(say('Hi'));
    await write.reached;
    assert.deepEqual(await session.history(), []);
    write.open();
    await turn;
    assert.deepEqual(contents(await session.history()), ['Hi', 'ok']);
  });

  it('take one timestamp, after the reply', async () => {
    const clock = stubClock(1000);
    const { gate, turn, rows } = await openChatMidTurn((session) => session.send(say('Hi')));
    clock.now = 2000;
    gate.open(reply('Ahoy'));
    assert.equal((await turn).message.timestamp, 2000);
    assert.deepEqual(
      (await rows()).map((row) => row.timestamp),
      [2000, 2000],
    );
  });
});

describe('aborting', () => {
  async function abortMidTurn(method, options) {
    const controller = new AbortController();
    const { signal } = controller;
    const chat = await openChatMidTurn((session) => session[method]({ ...say('Hi'), signal }), options);
    controller.abort();
    return { ...chat, signal };
  }

  for (const method of METHODS) {
    it(`ends ${method} before the provider is asked`, async () => {
      const chat = await openChat();
      await assertRefused(chat, (session) => session[method]({ ...say('Hi'), signal: AbortSignal.abort() }), 'ABORTED');
      assert.isEmpty(chat.requests);
    });

    it(`ends ${method} when the provider rejects with the signal's reason`, async () => {
      const chat = await abortMidTurn(method);
      chat.gate.fail(chat.signal.reason);
      await rejects(chat.turn, 'ABORTED');
      await assertEmpty(chat);
    });

    it(`ends ${method} when the provider ignores the signal`, async () => {
      const chat = await abortMidTurn(method, { streams: true });
      await rejects(chat.turn, 'ABORTED');
      chat.gate.open(reply('Too late'));
      await assertGoesOn(chat);
      assert.deepEqual(contents(await chat.rows()), ['Still there?', 'ok']);
    });
  }

  it('drops a reply that arrives together with it', async () => {
    const controller = new AbortController();
    const abortAndReply = () => {
      controller.abort();
      return reply('Ahoy');
    };
    const chat = await openChat({ replies: [abortAndReply] });
    await assertRefused(chat, (session) => session.send({ ...say('Hi'), signal: controller.signal }), 'ABORTED');
  });

  it('is noticed after contextBuilder', async () => {
    const controller = new AbortController();
    const chat = await openChat({ contextBuilder: () => controller.abort() });
    await assertRefused(chat, (session) => session.send({ ...say('Hi'), signal: controller.signal }), 'ABORTED');
    assert.isEmpty(chat.requests);
  });

  it('ends the wait for memory work', async () => {
    const job = newGate();
    const { session, requests } = await openChat({ memory: true, replies: ['Ahoy', job] });
    await session.send(say('Hi'));
    await job.reached;
    const controller = new AbortController();
    const turn = session.send({ ...say('Again'), signal: controller.signal });
    await session.history();
    controller.abort();
    await rejects(turn, 'ABORTED');
    assert.lengthOf(requests, 2);
    job.open(reply('A note'));
    await session.settleMemory();
  });

  it("ends the wait for another session's turn, and leaves the lock free", async () => {
    const holder = await openChatMidTurn((session) => session.send(say('First')));
    const waiter = await holder.reopen();
    const controller = new AbortController();
    const turn = waiter.session.send({ ...say('Second'), signal: controller.signal });
    await waiter.storage.count('chats');
    controller.abort();
    await rejects(turn, 'ABORTED');
    assert.isEmpty(waiter.requests);
    holder.gate.open(reply('Done'));
    await holder.turn;
    await waiter.session.send(say('Third'));
    assert.deepEqual(contents(waiter.lastSent()), ['First', 'Done', 'Third']);
  });

  it('does not undo a write that has begun', async () => {
    const { storage, holdNextWrite } = interceptedStorage();
    const { session, rows } = await openChat({ storage });
    const controller = new AbortController();
    const write = holdNextWrite();
    const turn = session.send({ ...say('Hi'), signal: controller.signal });
    await write.reached;
    controller.abort();
    write.open();
    assert.isTrue((await turn).retained);
    assert.deepEqual(contents(await rows()), ['Hi', 'ok']);
  });

  it('leaves no listener on the signal of a finished turn', async () => {
    const listeners = new Set();
    const signal = {
      aborted: false,
      addEventListener: (type, listener) => listeners.add(listener),
      removeEventListener: (type, listener) => listeners.delete(listener),
    };
    const { gate, turn } = await openChatMidTurn((session) => session.send({ ...say('Hi'), signal }));
    assert.isNotEmpty(listeners);
    gate.open(reply('Ahoy'));
    await turn;
    assert.isEmpty(listeners);
  });
});
