import { assert } from 'chai';
import { assertEmpty, openChat } from '../../support/page/chat.js';
import { rejects } from '../../support/page/failures.js';
import { newGate } from '../../support/page/gate.js';
import { say, user } from '../../support/page/messages.js';
import { stub } from '../../support/page/stubs.js';
import { DONE, callEvent, event, leftOpen, mockTransport, says } from '../../support/page/wire.js';

const nextTask = () => new Promise((resolve) => setTimeout(resolve));

/** Starts a request. `abort` ends it, and checks how it failed. */
function start(ai, callbacks) {
  const controller = new AbortController();
  const reply = ai.streamRequest({ messages: [user('Hi')], signal: controller.signal, ...callbacks });
  async function abort() {
    controller.abort('enough');
    assert.equal((await rejects(reply, 'ABORTED')).cause, 'enough');
  }
  return { abort };
}

describe('an abort, which the mock fetch ignores,', () => {
  it('before the request sends nothing', async () => {
    const { ai, sent } = mockTransport([], { apiKey: () => assert.fail('the key was asked for') });
    for (const method of [ai.fetchRequest, ai.streamRequest]) {
      await rejects(method({ messages: [user('Hi')], signal: AbortSignal.abort() }), 'ABORTED');
    }
    await start(ai).abort();
    assert.isEmpty(sent);
  });

  it('while the key is awaited sends nothing, even if the key comes at that moment', async () => {
    for (const comesAtOnce of [false, true]) {
      const apiKey = newGate();
      const { ai, sent } = mockTransport([says('Late')], { apiKey });
      const { abort } = start(ai);
      await apiKey.reached;
      if (comesAtOnce) apiKey.open('key');
      await abort();
      apiKey.open('key');
      await nextTask();
      assert.isEmpty(sent);
    }
  });

  it('while the headers are awaited ends the fetch, and its late failure is handled', async () => {
    const gate = newGate();
    const { abort } = start(mockTransport([gate]).ai);
    const { signal } = await gate.reached;
    await abort();
    assert.isTrue(signal.aborted);
    gate.fail(new Error('late'));
    await nextTask();
  });

  it('in mid-body lets go of the body', async () => {
    const response = leftOpen(event({ content: 'a' }));
    const heard = Promise.withResolvers();
    const { ai, sent } = mockTransport([response]);
    const { abort } = start(ai, { onChunk: heard.resolve });
    await heard.promise;
    await nextTask();
    await abort();
    await response.cancelled;
    assert.lengthOf(sent, 1);
  });

  it('in the backoff clears the timer', async () => {
    const { setTimeout, clearTimeout } = globalThis;
    const waiting = Promise.withResolvers();
    const cleared = [];
    stub(globalThis, 'setTimeout', (callback, wait) => {
      const timer = setTimeout(callback, wait);
      if (wait === 59_000) waiting.resolve(timer);
      return timer;
    });
    stub(globalThis, 'clearTimeout', (timer) => (cleared.push(timer), clearTimeout(timer)));
    const { ai, sent } = mockTransport([new Response('', { status: 429, headers: { 'retry-after': '59' } })]);
    const { abort } = start(ai);
    const timer = await waiting.promise;
    await abort();
    assert.include(cleared, timer);
    assert.lengthOf(sent, 1);
  });

  it('in any callback is the last that is heard, though the whole reply has arrived', async () => {
    const body = event({ content: 'a' }) + callEvent('{}', { name: 'f' }) + DONE;
    const order = ['onDataChunk', 'onChunk', 'onDataChunk', 'onDataResult', 'onResponse', 'onToolCall'];
    for (let count = 1; count <= order.length; count += 1) {
      const controller = new AbortController();
      const heard = [];
      const callbacks = order.map((name) => [name, () => heard.push(name) === count && controller.abort()]);
      const request = { messages: [user('Hi')], signal: controller.signal, ...Object.fromEntries(callbacks) };
      await rejects(mockTransport([new Response(body)]).ai.streamRequest(request), 'ABORTED');
      assert.deepEqual(heard, order.slice(0, count));
    }
  });

  it('does not wait for a callback that hangs', async () => {
    const onChunk = newGate();
    const { abort } = start(mockTransport([says('a')]).ai, { onChunk });
    await onChunk.reached;
    await abort();
  });

  it('of a session’s turn leaves nothing, and the next turn works', async () => {
    const response = leftOpen(event({ content: 'a' }));
    const chat = await openChat({ ai: mockTransport([response, says('b')]).ai });
    const controller = new AbortController();
    await rejects(
      chat.session.stream({ ...say('Hi'), signal: controller.signal }, { onChunk: () => controller.abort() }),
      'ABORTED',
    );
    await response.cancelled;
    await assertEmpty(chat);
    assert.equal((await chat.session.stream(say('Hi'))).message.content, 'b');
  });
});
