import { assert } from 'chai';
import { PersistentAIChatSession } from 'chatkeep';
import { assertGoesOn, assertRefused, openChat, openStoredChat } from '../../support/page/chat.js';
import { rejection, rejects, throws } from '../../support/page/failures.js';
import { assistant, call, calling, contents, jsonl, reply, say, user } from '../../support/page/messages.js';
import { newStorage } from '../../support/page/storage.js';

const own = new Error('thrown by the value itself');
function fail() {
  throw own;
}

const withThrowingGetter = (key, object = {}) => Object.defineProperty(object, key, { get: fail, enumerable: true });
const throwingProxy = () => new Proxy({}, { get: fail, ownKeys: fail, getPrototypeOf: fail, has: fail });
const sparseArray = () => new Array(2 ** 32 - 1);
const protoKey = () => JSON.parse('{"__proto__":{"polluted":true}}');

function cycle() {
  const value = {};
  value.self = [value];
  return value;
}

function nested(depth, wrap = (inner) => [inner]) {
  let value = 0;
  for (let level = 0; level < depth; level += 1) value = wrap(value);
  return value;
}

const UNCOPYABLE = {
  'a cycle': [cycle, 'LIMIT_EXCEEDED'],
  'deep nesting': [() => nested(100_000), 'LIMIT_EXCEEDED'],
  'a huge sparse array': [sparseArray, 'LIMIT_EXCEEDED'],
  'a small graph that unfolds enormously': [() => nested(60, (inner) => [inner, inner]), 'LIMIT_EXCEEDED'],
  'a throwing getter': [() => withThrowingGetter('x'), own],
  'a throwing Proxy': [throwingProxy, own],
};

const callWith = (extra) => ({ ...call('a', 'Port A'), extra });
const observing = (toolCall) => async (request) => {
  await request.onToolCall(toolCall);
  return calling(call('a', 'Port A'));
};

/** For each place that copies a value: the provider's script, and the action that hands it over. */
const COPYING_PLACES = {
  'the input': (extra) => [[], (session) => session.send(say('Hi', { extra }))],
  'the reply': (extra) => [[reply('Ahoy', { extra })], (session) => session.send(say('Hi'))],
  'a call': (extra) => [[calling(callWith(extra))], (session) => session.send(say('Hi'))],
  'a streamed call': (extra) => [[observing(callWith(extra))], (session) => session.stream(say('Hi'))],
  'assigned rows': (extra) => [
    [],
    async ({ chatEntity }) => void (chatEntity.messages = [assistant('', { tool_calls: [callWith(extra)] })]),
  ],
  'an added turn': (extra) => [
    [],
    async ({ chatEntity }) =>
      chatEntity.addTurn({ requestMessage: user('Hi'), assistantMessage: calling(callWith(extra)).message }),
  ],
};

for (const [what, [make, expected]] of Object.entries(UNCOPYABLE)) {
  describe(what, () => {
    for (const [place, arrange] of Object.entries(COPYING_PLACES)) {
      it(`is refused in ${place}`, async () => {
        const [replies, action] = arrange(make());
        const chat = await openChat({ streams: true, replies });
        await assertRefused(chat, action, expected);
        await assertGoesOn(chat);
      });
    }

    it("passes untouched in request options and a reply's envelope", async () => {
      const value = make();
      const { session, requests } = await openChat({
        request: { first: value },
        replies: [{ ...reply('Ahoy'), value }],
      });
      const { providerResponse } = await session.send({ ...say('Hi'), request: { second: value } });
      assert.isTrue([requests[0].first, requests[0].second, providerResponse.value].every((seen) => seen === value));
    });
  });
}

describe('the limits', () => {
  it('allow nesting of 100, and the same object twice', async () => {
    const shared = nested(100);
    const chat = await openChat();
    await chat.session.send(say('Hi', { extra: [shared, shared] }));
    assert.deepEqual(chat.lastSent()[0].extra, [shared, shared]);
  });

  it('refuse more than 64 Mi characters', async () => {
    const chat = await openChat();
    await assertRefused(chat, (session) => session.send(say('x'.repeat(2 ** 26 + 1))), 'LIMIT_EXCEEDED');
    await assertGoesOn(chat);
  });

  const sparsePlaces = {
    messages: [[], { messages: sparseArray() }],
    'request.tools': [[], { ...say('Hi'), request: { tools: sparseArray() } }],
    choices: [[{ choices: sparseArray() }], say('Hi')],
    tool_calls: [[reply('', { tool_calls: sparseArray() })], say('Hi')],
  };
  for (const [place, [replies, input]] of Object.entries(sparsePlaces)) {
    it(`end a huge sparse array given as ${place}`, async () => {
      const chat = await openChat({ replies });
      assert.oneOf((await rejection(chat.session.send(input))).name, ['TypeError', 'RangeError']);
      await assertGoesOn(chat);
    });
  }

  it('leave the chat usable after arguments nested without end', async () => {
    const deep = {
      id: 'a',
      type: 'function',
      function: { name: 'tide', arguments: `{"message":"m","x":${'['.repeat(200_000)}` },
    };
    const chat = await openChat({ replies: [calling(deep)] });
    assert.oneOf((await rejection(chat.session.send(say('Hi')))).code, [
      'AI_CHAT_INVALID_TOOL_CALL',
      'AI_CHAT_LIMIT_EXCEEDED',
    ]);
    await assertGoesOn(chat);
  });
});

describe('values that are not plain data', () => {
  it('pass by reference as extras', async () => {
    const extras = { big: 10n ** 30n, date: new Date(0), method() {}, bytes: new Uint8Array(1) };
    const chat = await openChat({ replies: [reply('Ahoy', extras)] });
    const { message } = await chat.session.send(say('Hi', extras));
    assert.include(chat.lastSent()[0], extras);
    assert.include(message, extras);
    await assertGoesOn(chat);
  });

  it('are refused where text is needed', async () => {
    for (const value of [1n, Symbol('x'), Object('boxed')]) {
      const chat = await openChat({ replies: [reply(value)] });
      throws(() => new PersistentAIChatSession({ storage: chat.storage, systemPrompt: value }), TypeError);
      await assertRefused(chat, (session) => session.send(say(value)), TypeError);
      await assertRefused(chat, (session) => session.send(say('Hi')), 'INVALID_RESPONSE');
    }
  });
});

describe('a __proto__ key', () => {
  function assertPlainKey(object) {
    assert.strictEqual(Object.getPrototypeOf(object), Object.prototype);
    assert.deepEqual(Object.getOwnPropertyDescriptor(object, '__proto__')?.value, { polluted: true });
    assert.notProperty({}, 'polluted');
  }

  it('stays a plain key in requests, input, replies and calls', async () => {
    const { session, requests } = await openChat({
      replies: [reply('', { ...protoKey(), tool_calls: [{ ...call('a', 'Port A'), ...protoKey() }] })],
    });
    const { message } = await session.send({ ...say('Hi', protoKey()), request: protoKey() });
    const tail = (await session.history()).at(-1);
    for (const object of [requests[0], requests[0].messages[0], message, message.tool_calls[0], tail])
      assertPlainKey(object);
  });

  it('is an unknown key in options and input', async () => {
    const { session, storage } = await openChat();
    throws(() => new PersistentAIChatSession({ storage, ...protoKey() }), TypeError);
    await rejects(session.send({ ...say('Hi'), ...protoKey() }), TypeError);
  });

  it('is an unknown field in a stored row', async () => {
    const { session, storage } = await openStoredChat(jsonl({ ...user('Hi'), ...protoKey() }));
    assert.deepEqual(await session.transcript(), [user('Hi')]);
    assertPlainKey((await storage.get('chats', session.fileName))[0]);
  });
});

describe("a getter's own error", () => {
  it('passes through the constructor', () => {
    throws(() => new PersistentAIChatSession(throwingProxy()), own);
    throws(() => new PersistentAIChatSession(withThrowingGetter('aiName', { storage: newStorage() })), own);
  });

  const listeners = { addEventListener() {}, removeEventListener() {} };
  const inputs = {
    'the input': throwingProxy,
    'its content': () => ({ message: withThrowingGetter('content') }),
    'its request': () => ({ ...say('Hi'), request: withThrowingGetter('seed') }),
    'its signal': () => ({ ...say('Hi'), signal: withThrowingGetter('aborted', { ...listeners }) }),
  };
  for (const [where, make] of Object.entries(inputs)) {
    it(`passes through from ${where}`, async () => {
      const chat = await openChat();
      await assertRefused(chat, (session) => session.send(make()), own);
      await assertGoesOn(chat);
    });
  }

  it("passes through from a reply's envelope", async () => {
    const chat = await openChat({ replies: [withThrowingGetter('message')] });
    await assertRefused(chat, (session) => session.send(say('Hi')), own);
    await assertGoesOn(chat);
  });

  // An exception that unwinds through wasm leaks its stack frames, which only shows in bulk.
  it('can be thrown twenty thousand times', async () => {
    const chat = await openChat();
    for (let count = 0; count < 20_000; count += 1) {
      await rejects(chat.session.send(say('Hi', { extra: withThrowingGetter('x') })), own);
    }
    await assertGoesOn(chat);
  });

  it('is a TypeError for a revoked Proxy', async () => {
    const { proxy, revoke } = Proxy.revocable({}, {});
    revoke();
    const chat = await openChat();
    for (const input of [proxy, { messages: proxy }, say('Hi', { extra: proxy })]) {
      await assertRefused(chat, (session) => session.send(input), TypeError);
    }
    await assertGoesOn(chat);
  });
});

describe('half an emoji', () => {
  it('becomes U+FFFD in input, replies and names', async () => {
    const chat = await openChat({ aiName: 'Pip\ud83c', replies: ['\udf0a🌊'] });
    await chat.session.send(say('Hi \ud83c'));
    const transcript = await chat.session.transcript();
    assert.deepEqual(contents(transcript), ['Hi \ufffd', '\ufffd🌊']);
    assert.equal(transcript[1].name, 'Pip\ufffd');
    await assertGoesOn(chat);
  });

  it("becomes U+FFFD when escaped in a call's arguments", async () => {
    const { session, rows } = await openChat({ replies: [calling(call('a', 'Port \ud83c'))] });
    await session.send(say('Hi'));
    assert.deepEqual(contents(await rows()), ['Hi', 'Port \ufffd']);
  });

  it('becomes U+FFFD when escaped in a stored row, and is no damage', async () => {
    const { session } = await openStoredChat('{"role":"user","content":"\\ud83c, \\ud83c\\udf0a, \\\\ud83c"}\n');
    assert.deepEqual(await session.history(), [user('\ufffd, 🌊, \\ud83c')]);
    assert.deepEqual(await session.damage(), []);
  });

  it('reaches onChunk exactly, so that the halves can be joined', async () => {
    const split = async (request) => {
      for (const half of ['\ud83c', '\udf0a']) await request.onChunk(half);
      return '🌊';
    };
    const { session } = await openChat({ streams: true, replies: [split] });
    let shown = '';
    await session.stream(say('Hi'), { onChunk: (text) => (shown += text) });
    assert.equal(shown, '🌊');
  });
});

describe('a stored row', () => {
  it('with a deeply nested or out-of-range field leaves the chat usable', async () => {
    const deep = `{"role":"user","content":"Deep","x":${'['.repeat(100_000)}${']'.repeat(100_000)}}\n`;
    const chat = await openStoredChat(`${deep}{"role":"user","content":"Vast","x":1e999}\n${jsonl(user('Hi'))}`);
    assert.deepEqual((await chat.session.history()).at(-1), user('Hi'));
    await assertGoesOn(chat);
  });
});
