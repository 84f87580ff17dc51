// What an app can do with each step of a turn.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { defineTool } from 'chatkeep';
import { z } from 'zod4';
import {
  Scripted,
  ask,
  assertValidRequest,
  brief,
  call,
  calls,
  finish,
  lines,
  logged,
  never,
  newGate,
  newTool,
  ok,
  results,
  says,
} from './support/service.js';
import { open, refusal, until } from './support/stored-service.js';

const costing = (reply, tokens) => [...reply, { choices: [], usage: { prompt_tokens: tokens, completion_tokens: 1 } }];
const offered = (body) => body.tools?.map((tool) => tool.function.name);
const book = defineTool({ name: 'book', needsApproval: true, execute: () => 'Booked' });

describe('prepareStep', () => {
  it('sets the tools, options and prompt of one step, and a call to another tool does not run', async (test) => {
    const wipe = test.mock.fn(() => ok('Wiped'));
    const steps = [
      { activeTools: ['read'], request: { model: 'small' }, systemPrompt: 'Only look.' },
      undefined,
      { activeTools: [] },
    ];
    const { service, bodies } = await open([calls('read', 'wipe'), calls('read')], {
      tools: [newTool('read'), newTool('wipe', wipe)],
      systemPrompt: 'Help.',
      request: { tool_choice: 'auto' },
      prepareStep: async ({ step }) => steps[step],
    });
    await service.send({ text: 'One', request: { model: 'large' } });
    assert.deepEqual(
      bodies().map((body) => [offered(body), body.tool_choice, body.model, body.messages[0].content]),
      [
        [['read'], 'auto', 'small', 'Only look.'],
        [['read', 'wipe'], 'auto', 'large', 'Help.'],
        [undefined, undefined, 'large', 'Help.'],
      ],
    );
    assert.match(results(service)[1].content, /"wipe" is not on offer/);
    assert.equal(wipe.mock.callCount(), 0);
  });

  it('counts steps and usage within a turn, across an approval and a reload', async () => {
    const seen = [];
    const prepareStep = ({ step, usage, messages }) =>
      void seen.push([step, usage.inputTokens, messages.at(-1).content]);
    const { service, reopen } = await open([costing(calls('t'), 10), costing(calls('book'), 20)], {
      tools: [newTool('t'), book],
      prepareStep,
    });
    await service.send({ text: 'One' });
    const reloaded = await reopen();
    await reloaded.approve(reloaded.pendingApprovals()[0].id);
    await reloaded.send({ text: 'Two' });
    assert.deepEqual(seen, [
      [0, 0, 'One'],
      [1, 10, 't done'],
      [2, 30, 'Booked'],
      [0, 0, 'Two'],
    ]);
  });

  it("keeps the turn's model if it gives none, and forces no tool that it leaves out", async () => {
    const prepareStep = () => ({ activeTools: ['t'], request: { model: undefined } });
    const { service, bodies } = await open([], { tools: [newTool('t'), book], prepareStep });
    await service.send({
      text: 'One',
      request: { model: 'private', tool_choice: { type: 'function', function: { name: 'book' } } },
    });
    assert.deepEqual([bodies()[0].model, bodies()[0].tool_choice], ['private', undefined]);
  });

  it("is told of a summary's usage after an approval too", async () => {
    const replies = [says('A'), costing(says('Summary'), 1000), costing(calls('book'), 10)];
    let usage;
    const options = {
      tools: [book],
      contextWindow: { maxTokens: 1500, summarize: true },
      prepareStep: (step) => void (usage = step.usage),
    };
    const { service, reopen } = await open(replies, options);
    for (let turn = 0; turn < 2; turn++) await service.send({ text: 'Tides. '.repeat(330) });
    await (await reopen()).approve('c0');
    assert.deepEqual([usage.requests, usage.inputTokens], [2, 1010]);
  });

  it('fails the send with a result that it cannot use, before any request', async () => {
    for (const [bad, message] of [
      [{ tools: [] }, /no field "tools"/],
      [{ activeTools: 'read' }, /array of names/],
    ]) {
      const { service, bodies } = await open([], { prepareStep: () => bad });
      await assert.rejects(service.send({ text: 'One' }), { name: 'TypeError', message });
      assert.deepEqual(bodies(), []);
    }
    await assert.rejects(open([], { stopWhen: 3 }), { name: 'TypeError', message: /stopWhen must be a function/ });
  });
});

describe('stopWhen', () => {
  it('ends the turn before the model sees the results, and a later send goes on from there', async () => {
    const asked = [];
    const stopWhen = ({ step, usage }) => (asked.push([step, usage.requests]), step === 1);
    const { service, bodies, models } = await open([calls('t'), calls('t'), says('{}')], {
      tools: [newTool('t')],
      stopWhen,
    });
    const { message, ...rest } = await service.send({ text: 'One', request: { model: 'private' }, output: {} });
    assert.deepEqual([rest, message.tool_calls.length, bodies().length], [{ stopped: true }, 1, 2]);
    const { output, stopped } = await service.send({});
    assert.deepEqual(
      [output, stopped, models().at(-1), asked],
      [
        {},
        undefined,
        'private',
        [
          [0, 1],
          [1, 2],
        ],
      ],
    );
  });

  it('is asked about a step whose call waited, once that has its result', async () => {
    const { service, bodies } = await open([calls('book')], { tools: [book], stopWhen: () => true });
    assert.equal((await service.send({ text: 'One' })).stopped, undefined);
    assert.deepEqual([await service.approve('c0'), bodies().length], [{ message: null, stopped: true }, 1]);
  });
});

describe('a steering message', () => {
  it('joins after the running tools and before the next request, ahead of queued ones', async () => {
    const gate = newGate();
    const { service, bodies, models } = await open([calls('slow', 't'), says('Metres'), says('Welcome')], {
      tools: [newTool('slow', () => gate().then(() => ok('slow done'))), newTool('t')],
      prepare: () => ({ context: 'Notes' }),
    });
    const first = service.send({ text: 'How deep?', request: { model: 'private' } });
    await gate.reached;
    const later = [service.send({ text: 'Thanks' }), service.send({ text: 'Use metres', whenBusy: 'steer' })];
    gate.open();
    const answers = (await Promise.all([first, ...later])).map(({ message }) => message.content);
    assert.deepEqual(
      [answers, models()],
      [
        ['Metres', 'Welcome', 'Metres'],
        ['private', 'private', 'm'],
      ],
    );
    const sent = brief(bodies()[1].messages);
    assert.deepEqual([sent[0], sent[3], sent.at(-1)], ['user: Notes\n\nHow deep?', 'tool: t done', 'user: Use metres']);
    assertValidRequest(bodies()[1]);
  });

  it('can be made of a queued one, which keeps its file and its metadata, and is stored once', async () => {
    const gate = newGate();
    const { service, reopen, bodies } = await open([calls('slow'), says('Metres'), says('Welcome')], {
      tools: [newTool('slow', () => gate().then(() => ok('slow done')))],
    });
    const first = service.send({ text: 'How deep?' });
    await gate.reached;
    const attachments = [new File(['1 fathom is 1.8 m'], 'units.txt')];
    const later = [
      service.send({ text: 'Thanks' }),
      service.send({ text: 'Use metres', attachments, metadata: { a: 1 } }),
    ];
    await until(service, ({ queued }) => queued.length === 2);
    const steered = service.steer(service.getSnapshot().queued[1].id);
    await until(service, ({ queued }) => queued[1].steers);
    const other = await reopen();
    await until(other, ({ queued }) => queued.at(-1)?.steers);
    await assert.rejects(other.steer(other.getSnapshot().queued[0].id), { code: 'AI_CHAT_BUSY' });
    await assert.rejects(service.steer(service.getSnapshot().messages[0].id), /only a queued question/);
    gate.open();
    const answers = (await Promise.all([first, steered, ...later])).map(({ message }) => message?.content);
    assert.deepEqual(answers, ['Metres', 'Metres', 'Welcome', undefined]);
    assert.match(JSON.stringify(bodies()[1].messages.at(-1)), /1 fathom.*Use metres/);
    const { messages, queued } = (await reopen()).getSnapshot();
    assert.deepEqual(
      [queued, messages.filter(({ content }) => content === 'Use metres').map(({ metadata }) => metadata)],
      [[], [{ a: 1 }]],
    );
  });

  it('that comes too late has the next turn, with the options of the one that it was to steer', async () => {
    const { service, models } = await open([says('Feet'), says('Metres')]);
    let steered;
    const hook = service
      .stream()
      .hook()
      .chunks('content')
      .do(() => {
        hook.dispose();
        steered = service.send({ text: 'Use metres', whenBusy: 'steer' });
      });
    const { message } = await service.send({ text: 'How deep?', request: { model: 'private' } });
    assert.deepEqual([message.content, (await steered).message.content], ['Feet', 'Metres']);
    await service.send({ text: 'At rest', whenBusy: 'steer' });
    assert.deepEqual(models(), ['private', 'private', 'm']);
    await assert.rejects(service.send({ text: 'One', whenBusy: 'drop' }), TypeError);
  });

  it("from another tab is answered before that turn's queued questions, with its model", async () => {
    const gate = newGate();
    const reply = () => gate().then(() => Response.json({ choices: [{ message: { content: 'Feet' } }] }));
    const { service, reopen, models } = await open([reply, says('Metres')]);
    const other = await reopen();
    const sends = [
      service.send({ text: 'How deep?', request: { model: 'private' } }),
      service.send({ text: 'Thanks' }),
    ];
    await Promise.all([gate.reached, until(other, ({ status }) => status === 'elsewhere')]);
    const steered = other.send({ text: 'Use metres', whenBusy: 'steer' });
    await until(service, ({ queued }) => queued.length === 2);
    gate.open();
    await Promise.all(sends);
    assert.deepEqual([(await steered).message.content, models()], ['Metres', ['private', 'private', 'm']]);
  });

  it('stays in the request when the window leaves out the steps around it', async () => {
    let count = 0;
    const execute = () => {
      if (++count === 2) void service.send({ text: 'Use metres', whenBusy: 'steer' });
      return 'Deep. '.repeat(40);
    };
    const { service, bodies } = await open(Array(40).fill(calls('t')), {
      tools: [defineTool({ name: 't', execute })],
      maxToolCallRounds: 50,
      contextWindow: { maxTokens: 1000 },
    });
    const { message } = await service.send({ text: 'How deep?' });
    const { messages } = bodies().at(-1);
    const kept = messages.filter(({ role }) => role === 'tool').length;
    assert.deepEqual([messages[0].content, message.omitted.results], ['How deep?\n\nUse metres', 40 - kept]);
    assert.match(messages[1].content, new RegExp(`^\\[${40 - kept} earlier tool calls`));
  });
});

describe("a tool's timeout", () => {
  it('fires its signal alone, and its outcome is unknown even if it then rejects', async () => {
    const signals = [];
    const heeds = (_, { signal }) => new Promise((_, reject) => (signals.push(signal), (signal.onabort = reject)));
    const { service } = await open([calls('heeds', 'deaf', 'quick')], {
      toolExecution: 'parallel',
      tools: [
        defineTool({ name: 'heeds', timeout: 10, execute: heeds }),
        defineTool({ name: 'deaf', timeout: 10, execute: never }),
        defineTool({ name: 'quick', timeout: 60_000, execute: (_, { signal }) => (signals.push(signal), 'Done') }),
      ],
    });
    assert.equal((await service.send({ text: 'One' })).message.content, 'ok');
    const outcomes = Object.fromEntries(results(service).map(({ name, outcome }) => [name, outcome]));
    assert.deepEqual(outcomes, { heeds: 'unknown', deaf: 'unknown', quick: undefined });
    assert.deepEqual(
      signals.map(({ aborted }) => aborted),
      [true, false],
    );
  });

  it('leaves the signal to fire at an interrupt, and must be a time', async () => {
    const execute = (_, { signal }) =>
      new Promise((resolve) => ((signal.onabort = () => resolve('Stopped')), service.interrupt()));
    const { service } = await open([calls('t')], { tools: [defineTool({ name: 't', timeout: 60_000, execute })] });
    await service.send({ text: 'One' });
    assert.equal(lines(service).at(-1), 'tool: Stopped');
    for (const timeout of [0, -1, '5', NaN, 2 ** 31])
      assert.throws(() => defineTool({ name: 't', timeout }), /timeout/);
  });
});

describe('arguments that come as JSON text', () => {
  const parameters = z.object({
    most: z.number().max(50).optional(),
    code: z.string().optional(),
    either: z.union([z.number(), z.string()]).optional(),
    exact: z.boolean().nullable().optional(),
    at: z.array(z.object({ x: z.int() })).optional(),
  });

  async function run(args) {
    const [ran, hooked] = [[], []];
    const { service, reopen } = await open([[call('c', 'find', JSON.stringify(args)), finish('tool_calls')]], {
      tools: [defineTool({ name: 'find', parameters, execute: (given) => (ran.push(given), 'ok') })],
    });
    service
      .tools()
      .hook()
      .before()
      .do((_, given, { callId }) => hooked.push([structuredClone(given), callId]));
    await service.send({ text: 'Find' });
    const stored = JSON.parse((await reopen()).chat().messages()[1].tool_calls[0].function.arguments);
    assert.deepEqual(hooked, [[stored, 'c']]);
    return { ran, stored };
  }

  it('are parsed where the schema wants no text, before the hooks, and stored as what ran', async () => {
    const fitted = { most: 10, code: '007', either: '1', exact: false, at: [{ x: 3 }] };
    const given = { most: '10', code: '007', either: '1', exact: 'false', at: '[{"x":"3"}]' };
    assert.deepEqual(await run(given), { ran: [fitted], stored: fitted });
  });

  it('stay as they came if that does not make them fit, or would change a number', async () => {
    for (const given of [{ most: '99' }, { most: 'ten' }, { most: '10', code: 7 }, { at: [{ x: '9007199254740993' }] }])
      assert.deepEqual(await run(given), { ran: [], stored: given });
  });
});

describe('a tool hook', () => {
  it("is told its call's id", async () => {
    const [service, ids] = [new Scripted([calls('t', 'missing')]), []];
    service.tools().add(newTool('t'));
    for (const event of ['before', 'after', 'error']) {
      const hooks = service.tools().hook();
      hooks[event]().do((...args) => ids.push([event, args.at(-1)]));
    }
    await ask(service);
    assert.deepEqual(ids, [
      ['before', { callId: 'c0' }],
      ['after', { callId: 'c0' }],
      ['error', { callId: 'c1' }],
    ]);
  });
});

describe('onEvent', () => {
  async function listening(replies, options) {
    const events = [];
    return { events, ...(await open(replies, { onEvent: (event) => events.push(event), ...options })) };
  }

  it('tells of each request and tool in pairs, with what was sent and no key', async () => {
    const tools = [newTool('t'), newTool('bad', () => Promise.reject(new RangeError('too deep')))];
    const { service, events, bodies } = await listening([costing(calls('t', 'bad'), 9), refusal], { tools });
    const request = { seed: 1, user: 'sk-user', tools: [{ type: 'mcp', authorization: 'sk-mcp' }] };
    await assert.rejects(service.send({ text: 'One', request }));
    assert.deepEqual(
      events.map(({ type, step, callId, outcome, error }) =>
        [type, step, callId, outcome, error?.code ?? error?.name].filter((it) => it !== undefined).join(' '),
      ),
      [
        'request 0',
        'response 0',
        'tool-start 0 c0',
        'tool-end 0 c0',
        'tool-start 0 c1',
        'tool-end 0 c1 error RangeError',
        'request 1',
        'response 1 AI_CHAT_AUTHENTICATION',
      ],
    );
    const [asked, answered] = events;
    assert.deepEqual(
      [asked.purpose, asked.model, asked.request, asked.tools, asked.messages],
      ['reply', 'm', { seed: 1 }, ['t', 'bad'], bodies()[0].messages],
    );
    assert.deepEqual(
      [answered.usage, answered.finishReason, answered.durationMs],
      [{ inputTokens: 9, outputTokens: 1 }, 'tool_calls', answered.time - asked.time],
    );
    assert.ok(
      events.every(({ id, turnId }, at) => id === events[at ^ 1].id && turnId === service.chat().messages()[0].id),
    );
    assert.equal(new Set(events.map(({ id }) => id)).size, 4);
    assert.doesNotMatch(JSON.stringify(events), /sk-/);
  });

  it('tells of summaries, and ends a request that is interrupted', async () => {
    const { service, events } = await listening([], { contextWindow: { maxTokens: 1500, summarize: true } });
    for (let turn = 0; turn < 3; turn++) await service.send({ text: 'Tides. '.repeat(330) });
    assert.equal(events.filter(({ type }) => type === 'response').length, service.usage().requests);
    assert.ok(events.some(({ purpose }) => purpose === 'summary'));
    service.config.contextWindow = undefined;
    service.config.onEvent = (event) => (events.push(event), service.interrupt());
    await service.send({ text: 'Stop' });
    assert.deepEqual([events.at(-1).type, events.at(-1).error.name], ['response', 'AbortError']);
  });

  it("tells of a subclass's own requests, and what it throws stops nothing", async (test) => {
    const [errors, types] = [logged(test, 'error'), []];
    const onEvent = ({ type }) => assert.fail(String(types.push(type)));
    assert.equal(lines(await ask(new Scripted([], { onEvent }))).at(-1), 'assistant: ok');
    assert.deepEqual([types, errors().length], [['request', 'response'], 2]);
  });
});
