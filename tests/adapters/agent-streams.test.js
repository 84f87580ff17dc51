// What agents may send beside a plain answer, and the history that goes back to them.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { RunAgentInputSchema } from '@ag-ui/core/schemas';
import { createUIMessageStream, createUIMessageStreamResponse, validateUIMessages } from 'ai';
import { ChatService, DBOPFS, defineTool } from 'chatkeep';
import { agUI } from 'chatkeep/ag-ui';
import { uiMessageStream } from 'chatkeep/ai-sdk';

const DONE = '[DONE]';
const sse = (events) => events.map((event) => `data: ${event === DONE ? event : JSON.stringify(event)}\n\n`).join('');
const respond = (body) => new Response(body, { headers: { 'content-type': 'text/event-stream' } });
const brief = (service) =>
  service
    .getSnapshot()
    .messages.slice(1)
    .map(
      ({ role, content, tool_calls = [] }) =>
        `${role}: ${content}${tool_calls.map((call) => `<${call.function.name}>`).join('')}`,
    );

/** `answer` gets the request's body and its number, from 1. */
async function open(adapter, answer, options) {
  const requests = [];
  const ai = adapter(async (_, { body }) => answer(JSON.parse(body), requests.push(JSON.parse(body))));
  const storage = new DBOPFS({ backend: 'memory' });
  const reopen = () => ChatService.create({ ai, storage, chatFileName: 'a.jsonl', ...options });
  return { service: await reopen(), reopen, requests };
}

const FINISH = { type: 'finish' };
const uiText = (delta) => [
  { type: 'text-start', id: 't' },
  { type: 'text-delta', id: 't', delta },
  { type: 'text-end', id: 't' },
];
const uiAnswer = (text) => [
  { type: 'start' },
  { type: 'start-step' },
  ...uiText(text),
  { type: 'finish-step' },
  FINISH,
];
const openUI = (answer, options) =>
  open(
    (fetch) => uiMessageStream({ fetch }),
    (...request) => {
      const given = answer(...request);
      return Array.isArray(given) ? respond(sse(given)) : given;
    },
    options,
  );

const agText = (messageId, delta) => ({ type: 'TEXT_MESSAGE_CHUNK', messageId, role: 'assistant', delta });
const agCall = (toolCallId, toolCallName) => ({ type: 'TOOL_CALL_CHUNK', toolCallId, toolCallName, delta: '{}' });
const snapshot = (...messages) => ({ type: 'MESSAGES_SNAPSHOT', messages: messages.flat() });
const openAG = (answer, options, outcome) =>
  open(
    (fetch) => agUI({ url: 'http://agent.invalid/', fetch }),
    (body, count) => {
      const { threadId, runId } = RunAgentInputSchema.parse(body);
      return respond(
        sse([
          { type: 'RUN_STARTED', threadId, runId },
          ...answer(body, count),
          { type: 'RUN_FINISHED', threadId, runId, outcome },
        ]),
      );
    },
    options,
  );

describe('the end of a UI message stream', () => {
  const written = (chunks) =>
    createUIMessageStreamResponse({
      stream: createUIMessageStream({ execute: ({ writer }) => chunks.forEach((chunk) => writer.write(chunk)) }),
    });

  it('comes after all that follows a finish', async () => {
    const more = [
      { type: 'source-url', sourceId: 's', url: 'https://tides.test/' },
      { type: 'data-next', data: 1 },
    ];
    const { service } = await openUI(() => written([...uiAnswer('One'), ...uiAnswer('Two'), ...more]));
    const { message } = await service.send({ text: 'Go' });
    assert.deepEqual(
      [message.content, message.sources[0].url, message.parts],
      ['One\n\nTwo', 'https://tides.test/', [{ type: 'data-next', data: 1 }]],
    );
  });

  const WHOLE = {
    'only the end marker': () => written(uiText('Low')),
    'only a finish': () => uiAnswer('Low'),
    'a marker in pieces, on a connection that stays open': () =>
      respond(
        new ReadableStream({
          start: (stream) =>
            new TextEncoder()
              .encode(sse([...uiText('Low'), DONE]))
              .forEach((byte) => stream.enqueue(Uint8Array.of(byte))),
        }),
      ),
  };
  for (const [name, answer] of Object.entries(WHOLE)) {
    it(`is whole with ${name}`, async () => {
      assert.equal((await (await openUI(answer)).service.send({ text: 'Go' })).message.content, 'Low');
    });
  }

  const CUT = {
    'no finish and no marker': uiText('\ndata: [DONE]\n'),
    'a marker in mid-text': [...uiText('Lo').slice(0, 2), DONE],
    'a marker in mid-call': [{ type: 'tool-input-start', toolCallId: 'c', toolName: 'pay' }, DONE],
    'a second answer that breaks off': [...uiAnswer('One'), ...uiAnswer('Two').slice(0, 4)],
    'an abort': [...uiText('Lo'), { type: 'abort' }, DONE],
  };
  for (const [name, chunks] of Object.entries(CUT)) {
    it(`is cut with ${name}`, async () => {
      await assert.rejects((await openUI(() => chunks)).service.send({ text: 'Go' }), { code: 'AI_CHAT_STREAM_CUT' });
    });
  }

  it('is an error if one follows the finish', async () => {
    const { service } = await openUI(() => [...uiAnswer('One'), { type: 'error', errorText: 'Not saved' }, DONE]);
    await assert.rejects(service.send({ text: 'Go' }), /Not saved/);
  });
});

describe("AG-UI's snapshots of messages", () => {
  const said = (id, content) => ({ id, role: 'assistant', content });
  const called = {
    id: 'x',
    role: 'assistant',
    toolCalls: [{ id: 'c', type: 'function', function: { name: 'search', arguments: '{}' } }],
  };
  const found = { id: 'y', role: 'tool', toolCallId: 'c', content: 'Found' };
  const renamed = (messages) => messages.map((message, at) => ({ ...message, id: `own-${at}` }));
  const STEPS = ['assistant: <search>', 'tool: Found', 'assistant: Low'];
  const CASES = {
    'an answer that is only there': [(sent) => [snapshot(sent, said('z', 'Low'))], ['assistant: Low']],
    'steps that are only there': [(sent) => [snapshot(sent, called, found, said('z', 'Low'))], STEPS],
    'a result that is only there': [
      (sent) => [agCall('c', 'search'), snapshot(sent, called, found), agText('z', 'Low')],
      STEPS,
    ],
    'a result that comes after the answer': [
      (sent) => [agCall('c', 'search'), agText('z', 'Low'), snapshot(sent, called, found, said('z', 'Low'))],
      ['assistant: Low<search>', 'tool: Found'],
    ],
    'an answer that was streamed under another id': [
      (sent) => [agText('s', 'Low'), snapshot(renamed(sent), said('z', 'Low'))],
      ['assistant: Low'],
    ],
    'an answer that grows, and is streamed too': [
      (sent) => [snapshot(sent, said('z', 'L')), snapshot(sent, said('z', 'Lo')), agText('z', 'Low')],
      ['assistant: Low'],
    ],
    'no old answer': [
      (sent) => [snapshot(renamed(sent.slice(0, -1))), snapshot(renamed(sent)), agText('z', 'Low')],
      ['assistant: Low'],
    ],
  };
  for (const [name, [events, expected]] of Object.entries(CASES)) {
    it(`store ${name}`, async (test) => {
      const execute = test.mock.fn(() => 'Ours');
      const { service, requests } = await openAG(
        ({ messages }, count) => (count === 1 ? [agText('old', 'High')] : events(messages)),
        { tools: [defineTool({ name: 'search', execute })] },
      );
      await service.send({ text: 'Go' });
      await service.send({ text: 'Go' });
      assert.deepEqual([brief(service).slice(2), requests.length, execute.mock.callCount()], [expected, 2, 0]);
    });
  }

  it('leave a call with no result to the client', async () => {
    const tools = [defineTool({ name: 'search', execute: () => 'Found' })];
    const { service } = await openAG(
      ({ messages }, count) => [snapshot(renamed(messages), count === 1 ? called : said('z', 'Low'))],
      { tools },
    );
    await service.send({ text: 'Go' });
    assert.deepEqual(brief(service), STEPS);
  });
});

describe("an AG-UI run that the protocol's client takes", () => {
  const said = (messageId, delta, role = 'assistant') => [
    { type: 'TEXT_MESSAGE_START', messageId, role },
    { type: 'TEXT_MESSAGE_CONTENT', messageId, delta },
    { type: 'TEXT_MESSAGE_END', messageId },
  ];
  const thought = ['START', 'TEXT_MESSAGE_START', 'TEXT_MESSAGE_CONTENT', 'TEXT_MESSAGE_END', 'END'].map((stage) => ({
    type: `THINKING_${stage}`,
    ...(stage.endsWith('CONTENT') && { delta: 'Hm' }),
  }));
  const CASES = {
    'a null for a subagent': [said('m', 'Low').map((event) => ({ ...event, subagentRunId: null })), ['assistant: Low']],
    'a null for its outcome': [said('m', 'Low'), ['assistant: Low'], null],
    'a null for its pending calls': [
      said('m', 'Low'),
      ['assistant: Low'],
      { type: 'success', pendingToolCallIds: null },
    ],
    'a null for a parent': [
      [
        { ...agCall('c', 'search'), parentMessageId: null },
        { type: 'TOOL_CALL_RESULT', messageId: 'r', toolCallId: 'c', content: 'Found' },
      ],
      ['assistant: <search>', 'tool: Found'],
    ],
    'the events for thinking of older agents': [
      [...thought, ...said('m', 'Low')],
      ['reasoning: Hm', 'assistant: Low'],
    ],
  };
  for (const [name, [events, expected, outcome]] of Object.entries(CASES)) {
    it(`may have ${name}`, async (test) => {
      test.mock.method(console, 'warn', () => {});
      const { service } = await openAG(() => events, {}, outcome);
      await service.send({ text: 'Go' });
      assert.deepEqual(brief(service), expected);
    });
  }

  it('may have a message of another role, which is no part of the answer and goes back', async () => {
    const { service, requests } = await openAG((_, count) => [
      ...said(`s${count}`, 'Basic plan', 'system'),
      ...said(`m${count}`, 'Low'),
    ]);
    const { message } = await service.send({ text: 'Go' });
    assert.deepEqual([message.content, message.parts[0].data], ['Low', { role: 'system', content: 'Basic plan' }]);
    await service.send({ text: 'Again' });
    assert.deepEqual(requests[1].messages.slice(1, 3), [
      { id: 's1', role: 'system', content: 'Basic plan' },
      { id: 'm1', role: 'assistant', content: 'Low' },
    ]);
  });

  it('fails with its words if it pauses for anything but an approval', async () => {
    const outcome = { type: 'interrupt', interrupts: [{ id: 'i', reason: 'input_required', message: 'Which port?' }] };
    await assert.rejects((await openAG(() => [], {}, outcome)).service.send({ text: 'Go' }), /Which port/);
  });
});

describe('an AG-UI call with no result', () => {
  it('does not run the agent again, if it was not offered and the agent went on', async () => {
    const { service, requests } = await openAG(() => [agCall('c', 'search'), agText('z', 'Low')]);
    assert.deepEqual([(await service.send({ text: 'Go' })).message.content, requests.length], ['Low', 1]);
  });

  it('is not ours, if the agent names only others as pending', async () => {
    const tools = ['theirs', 'ours'].map((name) => defineTool({ name }));
    const { service } = await openAG(
      () => [agCall('a', 'theirs'), agCall('b', 'ours')],
      { tools },
      { type: 'success', pendingToolCallIds: ['b'] },
    );
    await service.send({ text: 'Go' });
    assert.deepEqual(
      service.pendingCalls().map(({ name }) => name),
      ['ours'],
    );
  });
});

describe('the history that goes back', () => {
  it("has a back end's calls as it gave them, after a reload too", async () => {
    const outputs = ['123', 123, null, true, '[1]', { a: 1 }, ''];
    const call = (toolCallId, more) => ({
      type: 'tool-input-available',
      toolCallId,
      toolName: 'my.tool',
      input: {},
      ...more,
    });
    const steps = [
      ...outputs.flatMap((output, at) => [
        call(`c${at}`),
        { type: 'tool-output-available', toolCallId: `c${at}`, output },
      ]),
      call('e', { dynamic: true, providerExecuted: true }),
      { type: 'tool-output-error', toolCallId: 'e', errorText: 'Declined' },
    ];
    const { service, reopen, requests } = await openUI((_, count) => [
      { type: 'start', messageId: `m${count}` },
      ...(count === 1 ? steps : []),
      ...uiText('Low'),
      FINISH,
    ]);
    await service.send({ text: 'Go' });
    await (await reopen()).send({ text: 'Again' });
    const [, { id, parts }] = await validateUIMessages({ messages: requests[1].messages });
    assert.equal(id, 'm1');
    assert.deepEqual(
      parts.filter(({ toolCallId }) => toolCallId),
      [
        ...outputs.map((output, at) => ({
          type: 'tool-my.tool',
          toolCallId: `c${at}`,
          input: {},
          state: 'output-available',
          output,
        })),
        {
          type: 'dynamic-tool',
          toolName: 'my.tool',
          toolCallId: 'e',
          input: {},
          state: 'output-error',
          errorText: 'Declined',
          providerExecuted: true,
        },
      ],
    );
  });

  it('has the ids and notes that version 0.2 stored with the last step of a run', async () => {
    const call = { type: 'tool-input-available', toolCallId: 'c', toolName: 'count', input: {} };
    const first = [call, { type: 'tool-output-available', toolCallId: 'c', output: 3 }, ...uiText('Low'), FINISH];
    const { service, requests } = await openUI((_, count) => (count === 1 ? first : uiAnswer('Again')));
    await service.send({ text: 'Go' });
    const stored = service.chat().toJSON();
    const [, called, , answer] = stored.messages;
    const agent = { id: 'm1', question: 'made-up', calls: { c: { isJson: true } } };
    [answer.echo, called.echo] = [
      { chatkeep_origin: called.echo.chatkeep_origin, extra_content: { agent } },
      undefined,
    ];
    await service.chat().restore(stored);
    await service.send({ text: 'More' });
    const [question, reply] = requests[1].messages;
    assert.deepEqual([question.id, reply.id, reply.parts[1].output], ['made-up', 'm1', 3]);
  });

  it("has an AG-UI agent's names and failures", async () => {
    const failed = { id: 'y', role: 'tool', toolCallId: 'c', content: '', error: 'Declined' };
    const { service, requests } = await openAG(({ messages }, count) => [
      ...(count === 1 ? [agCall('c', 'my.tool'), snapshot(messages, failed)] : []),
      agText(`m${count}`, 'Low'),
    ]);
    for (const text of ['Go', 'Again']) await service.send({ text });
    const [, called, result] = requests[1].messages;
    assert.deepEqual([called.toolCalls[0].function.name, result.error], ['my.tool', 'Declined']);
  });

  it("has an AG-UI agent's state on this branch, with the changes that fit", async () => {
    const delta = (...operations) => ({ type: 'STATE_DELTA', delta: operations });
    const runs = [
      [{ type: 'STATE_SNAPSHOT', snapshot: { todo: ['a'], 'a/b': 1, old: 0 } }],
      [
        delta(
          { op: 'add', path: '/todo/-', value: 'b' },
          { op: 'replace', path: '/todo/0', value: 'c' },
          { op: 'move', from: '/a~1b', path: '/n' },
          { op: 'remove', path: '/old' },
        ),
        delta({ op: 'remove', path: '/todo' }, { op: 'test', path: '/n', value: 2 }),
        delta({ op: 'add', path: '/__proto__/polluted', value: true }),
      ],
    ];
    const { service, reopen, requests } = await openAG((_, count) => [
      ...(runs[count - 1] ?? []),
      agText(`m${count}`, 'Low'),
    ]);
    for (const text of ['One', 'Two', 'Three']) await service.send({ text });
    const reloaded = await reopen();
    await reloaded.send({ text: 'Four' });
    await reloaded.edit(reloaded.getSnapshot().messages[2].id, 'Other');
    const [first, changed] = [runs[0][0].snapshot, { todo: ['c', 'b'], n: 1 }];
    assert.deepEqual(
      [requests.map(({ state }) => state), {}.polluted],
      [[{}, first, changed, changed, first], undefined],
    );
  });

  const AGENTS = {
    uiMessageStream: (options) => openUI((_, count) => uiAnswer(`Answer ${count}`), options),
    agUI: (options) => openAG((_, count) => [agText(`m${count}`, `Answer ${count}`)], options),
  };
  for (const [name, openAgent] of Object.entries(AGENTS)) {
    it(`of ${name} gives each question one id of its own, through a window, a continuation, an edit and a retry`, async () => {
      const { service, requests } = await openAgent({ contextWindow: { maxTokens: 160 } });
      for (let count = 0; count < 6; count++) await service.send({ text: `Question ${count} ${'w'.repeat(80)}` });
      await service.continue();
      await service.send({ text: 'More' });
      await service.edit(service.getSnapshot().messages.at(-2).id, 'Edited');
      await service.regenerate();
      assert.doesNotMatch(JSON.stringify(requests.at(-1)), /Question 0/);
      const sent = requests.flatMap(({ messages }) =>
        messages.filter(({ role }) => role === 'user').map(({ id, content, parts }) => [id, content ?? parts[0].text]),
      );
      const distinct = (pick) => new Set(sent.map(pick)).size;
      assert.deepEqual([distinct(([id]) => id), distinct(([, text]) => text), distinct(String)], [9, 9, 9]);
    });
  }
});
