import { assert } from 'chai';
import { assertEmpty, assertGoesOn, assertRefused, openChat, openChatMidTurn } from '../../support/page/chat.js';
import { rejects } from '../../support/page/failures.js';
import {
  answer,
  assistant,
  call,
  calling,
  completion,
  contents,
  reply,
  say,
  toolResult,
  user,
} from '../../support/page/messages.js';

const HANDLERS = ['onChunk', 'onDataChunk', 'onDataResult', 'onToolCall'];

/** Handlers that log `[name, ...arguments]` into `events`. */
function recorder() {
  const events = [];
  const entries = HANDLERS.map((name) => [name, (...args) => void events.push([name, ...args])]);
  return { events, handlers: Object.fromEntries(entries) };
}

async function openStream(...replies) {
  const chat = await openChat({ streams: true, replies });
  const { events, handlers } = recorder();
  return { ...chat, events, stream: () => chat.session.stream(say('Hi'), handlers) };
}

/** A provider that reports each `[call, ...extras]`, then ends with `terminal`. */
const observing = (observed, terminal) => async (request) => {
  for (const args of observed) await request.onToolCall(...args);
  return terminal;
};

describe('stream()', () => {
  it('gives streamRequest the plain request and five callbacks', async () => {
    const { session, requests } = await openChat({ streams: true, request: { seed: 1 } });
    await session.stream(say('Hi'));
    const callbacks = [...HANDLERS, 'onResponse'];
    assert.hasAllKeys(requests[0], ['seed', 'messages', ...callbacks]);
    assert.deepEqual(requests[0].messages, [user('Hi')]);
    for (const name of callbacks) assert.isFunction(requests[0][name]);
  });

  it("passes on the provider's events, and takes the last onResponse as the reply", async () => {
    const [chunk, terminal] = [{ delta: 'Ah' }, completion(assistant('Ahoy'))];
    const { stream, events, rows } = await openStream(async (request) => {
      await request.onDataChunk(chunk, 7);
      await request.onChunk('Ah', 'M-7', false);
      await request.onDataResult(terminal, 7);
      await request.onResponse(reply('Earlier'), 7, false);
      await request.onResponse(terminal, 7, false);
      return 'Returned';
    });
    assert.strictEqual((await stream()).providerResponse, terminal);
    assert.deepEqual(events, [
      ['onDataChunk', chunk, 7],
      ['onChunk', 'Ah', 'M-7', false],
      ['onDataResult', terminal, 7],
    ]);
    assert.strictEqual(events[0][1], chunk);
    assert.deepEqual(contents(await rows()), ['Hi', 'Ahoy']);
  });

  it('takes the returned value when there is no onResponse', async () => {
    const terminal = reply('Hi there');
    const { stream, events } = await openStream((request) => {
      request.onChunk('Hi');
      return terminal;
    });
    assert.strictEqual((await stream()).providerResponse, terminal);
    assert.deepEqual(events, [['onChunk', 'Hi']]);
  });

  it('wraps a returned string', async () => {
    const { stream } = await openStream(() => 'Ahoy');
    assert.deepEqual((await stream()).providerResponse, reply('Ahoy'));
  });

  it('needs no handlers', async () => {
    const { session } = await openStream(async (request) => {
      for (const name of ['onDataChunk', 'onChunk', 'onDataResult']) await request[name]('x');
      return calling(call('a', 'Port A'));
    });
    assert.isTrue((await session.stream(say('Hi'))).retained);
  });

  it('fails without a terminal reply', async () => {
    const chat = await openStream((request) => void request.onChunk('Ah'));
    await assertRefused(chat, chat.stream, 'INVALID_RESPONSE');
  });

  for (const name of ['onChunk', 'onDataChunk', 'onDataResult']) {
    it(`fails with the error of ${name}`, async () => {
      const error = new Error('the view is gone');
      const chat = await openStream(async (request) => {
        await request[name]('x');
        return reply('Ahoy');
      });
      await assertRefused(chat, (session) => session.stream(say('Hi'), { [name]: () => Promise.reject(error) }), error);
      await assertGoesOn(chat);
    });
  }

  it('drops chunks that come after an abort', async () => {
    const controller = new AbortController();
    const { events, handlers } = recorder();
    const input = { ...say('Hi'), signal: controller.signal };
    const { gate, turn } = await openChatMidTurn((session) => session.stream(input, handlers), { streams: true });
    const request = await gate.reached;
    await request.onChunk('Before');
    controller.abort();
    await rejects(turn, 'ABORTED');
    await request.onChunk('After');
    await request.onDataChunk({});
    assert.deepEqual(events, [['onChunk', 'Before']]);
  });

  const badHandlers = {
    onResponse: { onResponse() {} },
    'a handler that is no function': { onChunk: 1 },
    'an array': [],
    'a function': () => {},
  };
  for (const [what, handlers] of Object.entries(badHandlers)) {
    it(`rejects ${what} as handlers`, async () => {
      await assertRefused(await openStream(), (session) => session.stream(say('Hi'), handlers), TypeError);
    });
  }

  it('fires its callbacks with the entity off, and keeps nothing', async () => {
    const lost = new Error('connection lost');
    const failing = async (request) => {
      await request.onChunk('Ah');
      throw lost;
    };
    const chat = await openStream(failing, observing([[call('a', 'Port A')]], calling(call('a', 'Port A'))));
    chat.entity.persist = false;
    await rejects(chat.stream(), lost);
    assert.isFalse((await chat.stream()).retained);
    assert.deepEqual(chat.events, [
      ['onChunk', 'Ah'],
      ['onToolCall', call('a', 'Port A')],
    ]);
    await assertEmpty(chat);
    chat.entity.persist = true;
    await assertGoesOn(chat);
  });
});

describe('stream() without streamRequest', () => {
  it('makes one plain request, and reports only its result', async () => {
    const response = reply('Ahoy');
    const requests = [];
    const fetchRequest = (request) => requests.push(request) && response;
    const { session } = await openChat({ ai: { fetchRequest } });
    const { events, handlers } = recorder();
    const result = await session.stream(say('Hi'), handlers);
    assert.deepEqual(requests, [{ messages: [user('Hi')] }]);
    assert.include(result, { providerResponse: response, retained: true });
    assert.deepEqual(events, [['onDataResult', response, null]]);
  });

  it("reports the result with the request's id, before validating it", async () => {
    const { session } = await openChat({ replies: [{ choices: [] }], request: { id: 'r1' } });
    const { events, handlers } = recorder();
    await rejects(session.stream(say('Hi'), handlers), 'INVALID_RESPONSE');
    assert.deepEqual(events, [['onDataResult', { choices: [] }, 'r1']]);
  });

  it('still delivers calls', async () => {
    const { session } = await openChat({ replies: [calling(call('a', 'Port A'))] });
    const delivered = [];
    await session.stream(say('Hi'), { onToolCall: (toolCall) => delivered.push(toolCall) });
    assert.deepEqual(delivered, [call('a', 'Port A')]);
  });
});

describe('streamed calls', () => {
  const [a, b] = [call('a', 'Port A'), call('b', 'Port B')];

  it("are delivered once with the provider's arguments, whatever their key order", async () => {
    const reordered = { function: { arguments: a.function.arguments, name: 'tide' }, type: 'function', id: 'a' };
    const { stream, events } = await openStream(async (request) => {
      await request.onToolCall(a, 'M-7');
      await request.onResponse(completion(assistant('', { tool_calls: [reordered] })), 7, false);
      return [a];
    });
    await stream();
    assert.deepEqual(events, [['onToolCall', a, 'M-7']]);
  });

  it('may appear only in the terminal reply', async () => {
    const { session, stream, events } = await openStream(calling(a));
    assert.deepEqual((await stream()).message.tool_calls, [a]);
    assert.deepEqual(
      events.map((event) => event.slice(0, 2)),
      [['onToolCall', a]],
    );
    assert.isTrue((await session.stream(answer(toolResult('a')))).retained);
  });

  it('are awaited in order, after the provider is done and before the write', async () => {
    const log = [];
    const { session, file } = await openStream(async (request) => {
      const terminal = await observing([[a], [b]], calling(a, b))(request);
      log.push('provider done');
      return terminal;
    });
    async function onToolCall({ id }) {
      log.push(`start ${id}`);
      log.push(`end ${id}, file ${await file()}`);
    }
    await session.stream(say('Hi'), { onToolCall });
    assert.deepEqual(log, ['provider done', 'start a', 'end a, file null', 'start b', 'end b, file null']);
  });

  it('fail the turn at the first handler that throws', async () => {
    const error = new Error('no such tool');
    const delivered = [];
    const onToolCall = ({ id }) => delivered.push(id) && Promise.reject(error);
    const chat = await openStream(calling(a, b));
    await assertRefused(chat, (session) => session.stream(say('Hi'), { onToolCall }), error);
    assert.deepEqual(delivered, ['a']);
    await assertGoesOn(chat);
  });

  it('are delivered for the first choice only', async () => {
    const observed = [
      [a, 'M-7'],
      [b, 'M-7', { choiceIndex: 1 }],
    ];
    const { stream, events } = await openStream(observing(observed, { choices: [calling(a), calling(b)] }));
    await stream();
    assert.deepEqual(events, [['onToolCall', a, 'M-7']]);
  });

  const MISMATCH = 'STREAM_TOOL_CALL_MISMATCH';
  const cases = {
    'their arguments differ': [[[a]], calling(call('a', 'Port Z')), MISMATCH],
    'their order differs': [[[b], [a]], calling(a, b), MISMATCH],
    'their extras differ': [[[{ ...a, index: 0 }]], calling(a), MISMATCH],
    'only some were observed': [[[a]], calling(a, b), MISMATCH],
    'the terminal reply has none': [[[a]], reply('Ahoy'), MISMATCH],
    'one is observed twice': [[[a], [a]], calling(a), MISMATCH],
    'they differ in another choice': [
      [[a, 'M-7', { choiceIndex: 1 }]],
      { choices: [calling(a), calling(b)] },
      MISMATCH,
    ],
    'they name a choice that is not there': [[[a, 'M-7', { choiceIndex: 3 }]], { choices: [calling(a)] }, MISMATCH],
    'an observed one is malformed': [[[{ id: 'a' }]], calling(a), 'INVALID_TOOL_CALL'],
    'an observed one has no message': [[[call('a', '')]], calling(a), 'TOOL_MESSAGE_REQUIRED'],
    'the terminal ones are no array': [[], reply('Ahoy', { tool_calls: {} }), 'INVALID_TOOL_CALL'],
  };
  for (const [what, [observed, terminal, code]] of Object.entries(cases)) {
    it(`are never delivered when ${what}`, async () => {
      const chat = await openStream(observing(observed, terminal));
      await rejects(chat.stream(), code);
      assert.isEmpty(chat.events);
      await assertEmpty(chat);
    });
  }
});
