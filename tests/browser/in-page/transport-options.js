import { assert } from 'chai';
import { openAICompatible } from 'chatkeep';
import { openChat } from '../../support/page/chat.js';
import { rejects, throws } from '../../support/page/failures.js';
import { user } from '../../support/page/messages.js';
import { DONE, callEvent, event, leftOpen, mockTransport, says } from '../../support/page/wire.js';

const messages = [user('Hi')];

describe('openAICompatible', () => {
  it('needs a baseURL, which may be a URL', async () => {
    throws(() => openAICompatible(), TypeError);
    const { ai, sent } = mockTransport([says('a')], { baseURL: new URL('http://model.test/v2/?a=1') });
    await ai.fetchRequest({ messages });
    assert.equal(sent[0].url, 'http://model.test/v2/chat/completions?a=1');
  });

  it('asks for the key before each attempt, and shows it nowhere', async () => {
    let asked = 0;
    const quoting = ({ headers }) => {
      const init = { status: 429, headers: { 'retry-after': new Date(0).toUTCString() } };
      return new Response(`Too fast: ${headers.authorization}`, init);
    };
    const { ai, sent } = mockTransport([quoting, quoting], { apiKey: async () => `secret-${++asked}`, maxRetries: 1 });
    const error = await rejects(ai.fetchRequest({ messages }), 'RATE_LIMITED');
    assert.deepEqual(
      sent.map(({ headers }) => headers.authorization),
      ['Bearer secret-1', 'Bearer secret-2'],
    );
    assert.include(error, { status: 429, detail: 'Too fast: Bearer [hidden]', retryAfter: 0 });
    assert.notInclude(JSON.stringify([error, error.stack, error.cause, ai]), 'secret');
  });

  it('passes on what the app’s own functions throw, and tries nothing again', async () => {
    const thrown = new Error('mine');
    const fail = () => Promise.reject(thrown);
    await rejects(mockTransport([], { apiKey: fail }).ai.fetchRequest({ messages }), thrown);
    const response = leftOpen(event({ content: 'a' }));
    await rejects(mockTransport([response]).ai.streamRequest({ messages, onChunk: fail }), thrown);
    await response.cancelled;
  });

  it('gives up on a silent server', async () => {
    const response = leftOpen(event({ content: 'a' }));
    await rejects(mockTransport([response], { stallTimeout: 20 }).ai.streamRequest({ messages }), 'STALLED');
    await response.cancelled;
  });

  it('survives a fetch that gives anything but a response', async () => {
    for (const response of [undefined, 7, { status: 200, body: {} }]) {
      await rejects(mockTransport([response], { maxRetries: 0 }).ai.fetchRequest({ messages }), 'NETWORK');
    }
    await rejects(mockTransport([new Response(null)], { maxRetries: 0 }).ai.fetchRequest({ messages }), 'STREAM_CUT');
  });

  it('refuses a request that contains itself, and sends half an emoji as U+FFFD', async () => {
    const { ai, sent } = mockTransport([says('a')]);
    const endless = user('Hi');
    endless.self = endless;
    await rejects(ai.fetchRequest({ messages: [endless] }), 'LIMIT_EXCEEDED');
    await ai.fetchRequest({ messages: [user('cut \ud83c')], stop: ['\ud83c'] });
    assert.deepInclude(sent[0].body, { messages: [user('cut \ufffd')], stop: ['\ufffd'] });
  });
});

describe('a session', () => {
  async function turnsThrough(wrap) {
    const calling = () =>
      new Response(
        event({ reasoning: 'Hm' }) +
          callEvent('{"message":', { id: 'a', name: 'tide' }) +
          callEvent('"Looking"}') +
          DONE,
      );
    const headers = { 'x-token': 'old' };
    const { ai, sent } = mockTransport([calling, says('Low')], { headers });
    const { session } = await openChat({ ai: wrap(ai), contextBuilder: () => void (headers['x-token'] = 'new') });
    const heard = [];
    const handlers = Object.fromEntries(
      ['onChunk', 'onDataChunk', 'onDataResult', 'onToolCall'].map((name) => [
        name,
        (...args) => void heard.push([name, ...args, session.getSnapshot().draft]),
      ]),
    );
    const results = [
      await session.stream({ message: { content: 'Tide?' }, request: { id: 7, temperature: 0 } }, handlers),
      await session.send({ messages: [{ role: 'tool', tool_call_id: 'a', content: 'Low' }] }),
    ];
    return JSON.stringify({ heard, results, sent: sent.map(({ body, headers }) => [body, headers]) }, (key, value) =>
      key === 'timestamp' ? 0 : value,
    );
  }

  it('gives the same over the transport itself as over a wrapper of it', async () => {
    const direct = await turnsThrough((ai) => ai);
    assert.include(direct, '"M-7"');
    assert.equal(
      direct,
      await turnsThrough((ai) => ({
        fetchRequest: (r) => ai.fetchRequest(r),
        streamRequest: (r) => ai.streamRequest(r),
      })),
    );
  });

  it('calls a method of the transport that the app has replaced', async () => {
    const { ai, sent } = mockTransport([]);
    const { session } = await openChat({ ai });
    ai.fetchRequest = () => ({ message: { content: 'Mine' } });
    assert.equal((await session.send({ message: { content: 'Hi' } })).message.content, 'Mine');
    assert.isEmpty(sent);
  });
});
