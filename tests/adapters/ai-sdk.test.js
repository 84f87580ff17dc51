import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { createOpenAI } from '@ai-sdk/openai';
import { ChatService, defineTool } from 'chatkeep';
import { fromLanguageModel } from 'chatkeep/ai-sdk';
import { claude, events, redacted, refusal, streamOf, text, thinking, toolUse } from './support/anthropic.js';

const HELLO = { messages: [{ role: 'user', content: 'Hello' }] };
const FINE = events('end_turn', text('Fine'));
const PORT = { type: 'object', properties: { port: { type: 'string' } }, required: ['port'] };
const TIDE = { type: 'function', function: { name: 'tide', description: 'The tide', parameters: PORT } };

const ask = (answers, request, options) =>
  fromLanguageModel(claude(answers).model, { maxRetries: 0, ...options }).streamRequest({ ...HELLO, ...request });

describe('fromLanguageModel with @ai-sdk/anthropic', () => {
  it('streams text, and gives the usage and provider metadata', async () => {
    const pieces = [];
    const completion = await ask([events('end_turn', text('High ', 'water'))], {
      onChunk: (piece) => pieces.push(piece),
    });
    assert.deepEqual(pieces, ['High ', 'water']);
    assert.deepEqual([completion.id, completion.model], ['msg_1', 'claude-sonnet-4-5-20250929']);
    assert.deepEqual(
      [completion.choices[0].message.content, completion.choices[0].finish_reason],
      ['High water', 'stop'],
    );
    assert.deepEqual(completion.usage, {
      prompt_tokens: 100,
      completion_tokens: 7,
      total_tokens: 107,
      prompt_tokens_details: { cached_tokens: 90 },
    });
    assert.equal(completion.providerMetadata.anthropic.usage.cache_read_input_tokens, 90);
  });

  it('answers a request that does not stream, and says when the limit cut it', async () => {
    const { choices } = await fromLanguageModel(claude([events('max_tokens', text('Hi', 'gh'))]).model).fetchRequest(
      HELLO,
    );
    assert.deepEqual([choices[0].message.content, choices[0].finish_reason], ['High', 'length']);
  });

  it('passes on the system prompt, images, tools and options', async () => {
    const { model, requests } = claude([FINE]);
    const image = { type: 'image_url', image_url: { url: 'data:image/png;base64,iVBORw0KGgo=' } };
    await fromLanguageModel(model).streamRequest({
      messages: [
        { role: 'system', content: 'Be brief' },
        { role: 'user', content: [{ type: 'text', text: 'Look' }, image] },
      ],
      tools: [TIDE],
      tool_choice: { type: 'function', function: { name: 'tide' } },
      max_tokens: 50,
      temperature: 0.5,
      stop: 'END',
      providerOptions: { anthropic: { metadata: { userId: 'pilot' } } },
    });
    const [sent] = requests;
    assert.deepEqual(sent.system, [{ type: 'text', text: 'Be brief' }]);
    assert.deepEqual(sent.messages[0].content[1], {
      type: 'image',
      source: { type: 'base64', media_type: 'image/png', data: 'iVBORw0KGgo=' },
    });
    assert.deepEqual(
      [sent.tools[0].name, sent.tools[0].description, sent.tools[0].input_schema],
      ['tide', 'The tide', PORT],
    );
    assert.deepEqual(sent.tool_choice, { type: 'tool', name: 'tide' });
    assert.deepEqual(
      [sent.max_tokens, sent.temperature, sent.stop_sequences, sent.metadata],
      [50, 0.5, ['END'], { user_id: 'pilot' }],
    );
  });

  it('runs tools, and carries each reasoning block back with its signature', async () => {
    const calls = [toolUse('toolu_1', 'tide', '{"port":', '"Kelp"}'), toolUse('toolu_2', 'wind')];
    const blocks = [
      thinking('sig-a', 'Check ', 'the tide.'),
      redacted('sealed'),
      thinking('sig-b', 'And the wind.'),
      text('One moment.'),
    ];
    const { model, requests } = claude([
      events('tool_use', ...blocks, ...calls),
      events('end_turn', text('Swim at nine.')),
    ]);
    const service = await ChatService.create({
      ai: fromLanguageModel(model),
      request: { providerOptions: { anthropic: { thinking: { type: 'enabled', budgetTokens: 1024 } } } },
      tools: [
        defineTool({ ...TIDE.function, execute: ({ port }) => `High at ${port}` }),
        defineTool({ name: 'wind', execute: () => 'Calm' }),
      ],
    });
    await service.chat().user('Can I swim?');
    await service.send();

    assert.deepEqual(requests[0].thinking, { type: 'enabled', budget_tokens: 1024 });
    const [, asked, results] = requests[1].messages;
    assert.deepEqual(asked.content, [
      { type: 'thinking', thinking: 'Check the tide.', signature: 'sig-a' },
      { type: 'redacted_thinking', data: 'sealed' },
      { type: 'thinking', thinking: 'And the wind.', signature: 'sig-b' },
      { type: 'text', text: 'One moment.' },
      { type: 'tool_use', id: 'toolu_1', name: 'tide', input: { port: 'Kelp' } },
      { type: 'tool_use', id: 'toolu_2', name: 'wind', input: {} },
    ]);
    assert.deepEqual(
      results.content.map((part) => [part.tool_use_id, part.content]),
      [
        ['toolu_1', 'High at Kelp'],
        ['toolu_2', 'Calm'],
      ],
    );
    const messages = service.chat().messages();
    assert.match(messages.find(({ role }) => role === 'reasoning').content, /^Check the tide\.\s*And the wind\.$/);
    assert.equal(messages.at(-1).content, 'Swim at nine.');
  });

  it('sends thinking back only while all that came before it is the same', async () => {
    const { model, requests } = claude([
      events('tool_use', thinking('sig-a', 'Hm.'), toolUse('toolu_1', 'wind')),
      FINE,
      FINE,
      FINE,
    ]);
    const service = await ChatService.create({
      ai: fromLanguageModel(model),
      systemPrompt: 'It is Monday',
      tools: [defineTool({ name: 'wind', execute: () => 'Calm' })],
    });
    await service.send({ text: 'One' });
    await service.send({ text: 'Two' });
    service.config.systemPrompt = 'It is Tuesday';
    await service.send({ text: 'Three' });
    assert.deepEqual(
      requests.map((request) => JSON.stringify(request).includes('sig-a')),
      [false, true, true, false],
    );
  });

  it("sends a PDF as a document, and stores the reply's model and usage", async () => {
    const { model, requests } = claude([FINE]);
    const service = await ChatService.create({ ai: fromLanguageModel(model) });
    const { message } = await service.send({ text: 'Read', attachments: [new File(['%PDF-1.7'], 'tides.pdf')] });
    const { type, source } = requests[0].messages[0].content[1];
    assert.deepEqual(
      [type, source],
      ['document', { type: 'base64', media_type: 'application/pdf', data: btoa('%PDF-1.7') }],
    );
    assert.deepEqual(
      [message.model, message.usage],
      ['claude-sonnet-4-5-20250929', { inputTokens: 100, outputTokens: 7, cachedTokens: 90 }],
    );
  });

  it("keeps one model's signatures from another", async () => {
    const { choices } = await ask([events('end_turn', thinking('sig-a', 'Hm.'), text('Hi'))]);
    const messages = [...HELLO.messages, choices[0].message, { role: 'user', content: 'Again' }];
    for (const [modelId, kinds] of [
      ['claude-sonnet-4-5', ['thinking', 'text']],
      ['claude-haiku-4-5', ['text']],
    ]) {
      const { model, requests } = claude([FINE], modelId);
      await fromLanguageModel(model).fetchRequest({ messages });
      assert.deepEqual(
        requests[0].messages[1].content.map(({ type }) => type),
        kinds,
      );
    }
  });

  it("aborts the provider's request in the middle of a reply", async () => {
    const controller = new AbortController();
    let given;
    const unfinished = (signal) => streamOf(FINE.slice(0, 3), (given = signal));
    await assert.rejects(ask([unfinished], { signal: controller.signal, onChunk: () => controller.abort() }), {
      name: 'AbortError',
    });
    assert.equal(given.aborted, true);
  });

  it('retries an overload and a network failure', async () => {
    const offline = () => Promise.reject(new TypeError('fetch failed', { cause: new Error('no route') }));
    const answers = [offline, refusal(529, 'overloaded_error', 'Overloaded', { 'retry-after-ms': '1' }), FINE];
    assert.equal((await ask(answers, {}, { maxRetries: 2 })).choices[0].message.content, 'Fine');
  });

  const FAILURES = {
    'a wrong key': [
      refusal(401, 'authentication_error', 'invalid x-api-key'),
      { code: 'AI_CHAT_AUTHENTICATION', status: 401, detail: /invalid x-api-key/ },
    ],
    'a rate limit': [
      refusal(429, 'rate_limit_error', 'Slow down', { 'retry-after': '3' }),
      { code: 'AI_CHAT_RATE_LIMITED', retryAfter: 3000 },
    ],
    'an overflow': [
      refusal(400, 'invalid_request_error', 'prompt is too long: 9 tokens > 8 maximum'),
      { code: 'AI_CHAT_CONTEXT_OVERFLOW' },
    ],
    'an error in the stream': [
      [...FINE.slice(0, 3), { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } }],
      { detail: /Overloaded/ },
    ],
    'a stream that is cut': [FINE.slice(0, 3), { code: 'AI_CHAT_STREAM_CUT' }],
    "a browser's network failure": [
      () => Promise.reject(new TypeError('Failed to fetch')),
      { code: 'AI_CHAT_NETWORK' },
    ],
    'arguments that are cut off': [
      events('max_tokens', toolUse('toolu_1', 'tide', '{"port":"Ke')),
      { code: 'AI_CHAT_INVALID_TOOL_CALL' },
    ],
  };
  for (const [failure, [answer, expected]] of Object.entries(FAILURES)) {
    it(`reports ${failure}`, () => assert.rejects(ask([answer], { tools: [TIDE] }), expected));
  }
});

describe('fromLanguageModel', () => {
  it('takes a model of specification 2, whose values are plain', async () => {
    let prompt;
    const parts = [
      {
        type: 'tool-call',
        toolCallId: 'c1',
        toolName: 'tide',
        input: '{"port":"Kelp"}',
        providerMetadata: { google: { thoughtSignature: 'sig' } },
      },
      { type: 'finish', finishReason: 'tool-calls', usage: { inputTokens: 3, outputTokens: 4 } },
    ];
    const doStream = async (options) => ((prompt = options.prompt), { stream: ReadableStream.from(parts) });
    const ai = fromLanguageModel({ specificationVersion: 'v2', provider: 'old', modelId: 'm', doStream });
    const question = {
      role: 'user',
      content: [{ type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } }],
    };
    const { choices, usage } = await ai.fetchRequest({ messages: [question], tools: [TIDE] });
    assert.deepEqual([choices[0].finish_reason, usage.total_tokens], ['tool_calls', 7]);

    await ai.fetchRequest({
      messages: [question, choices[0].message, { role: 'tool', tool_call_id: 'c1', content: 'High' }],
      tools: [TIDE],
    });
    assert.deepEqual(prompt[0].content, [{ type: 'file', mediaType: 'image/png', data: 'AAAA' }]);
    assert.deepEqual(prompt[1].content[0].providerOptions, { google: { thoughtSignature: 'sig' } });
    assert.equal(prompt[2].content[0].toolName, 'tide');
  });

  const stub = (doStream, specificationVersion = 'v4') =>
    fromLanguageModel({ specificationVersion, provider: 'own.chat', modelId: 'm', doStream });
  const HI = [
    { type: 'text-delta', id: 't', delta: 'Hi' },
    { type: 'finish', finishReason: 'stop', usage: {} },
  ];

  it('does not abort after a whole reply, which would end the session of a model in the browser', async () => {
    let signal;
    await stub(async ({ abortSignal }) => ((signal = abortSignal), { stream: ReadableStream.from(HI) })).fetchRequest(
      HELLO,
    );
    assert.equal(signal.aborted, false);
  });

  it('knows an overflow that an engine on the device reports through its stream', async () => {
    const stream = new ReadableStream({
      start: (made) => made.error(new Error('Prompt tokens exceed context window size')),
    });
    await assert.rejects(stub(async () => ({ stream })).fetchRequest(HELLO), { code: 'AI_CHAT_CONTEXT_OVERFLOW' });
  });

  it("passes on a provider's own tool, its sources, and the options that specification 3 has no name for", async () => {
    let given;
    const source = { type: 'source', sourceType: 'url', id: 's', url: 'https://tides.test/' };
    const ai = stub(async (options) => ((given = options), { stream: ReadableStream.from([source, ...HI]) }), 'v3');
    const search = { type: 'provider', id: 'own.search', name: 'search', args: {} };
    const service = await ChatService.create({
      ai,
      request: { tools: [search], reasoning_effort: 'none', parallel_tool_calls: false },
    });
    assert.deepEqual((await service.send({ text: 'Hi' })).message.sources, [{ id: 's', url: source.url }]);
    assert.deepEqual(
      [given.tools, given.providerOptions],
      [[search], { own: { reasoningEffort: 'none', parallelToolCalls: false } }],
    );
  });

  it('keeps a file that the model generates, also if it says nothing', async () => {
    const bytes = new Uint8Array([71, 73, 70, 255]);
    for (const data of [
      bytes,
      'R0lG/w==',
      { type: 'data', data: bytes },
      { type: 'url', url: new URL('data:image/gif;base64,R0lG/w==') },
    ]) {
      const ai = stub(async () => ({
        stream: ReadableStream.from([{ type: 'file', mediaType: 'image/gif', data }, HI[1]]),
      }));
      const { message } = await (await ChatService.create({ ai })).send({ text: 'Draw' });
      assert.deepEqual(message.parts, [
        { type: 'file', data: { url: 'data:image/gif;base64,R0lG/w==', mediaType: 'image/gif' } },
      ]);
    }
  });

  it("sends OpenAI's Responses API the text of the history, and no item that can expire", async () => {
    let sent;
    const fetch = async (_, { body }) => ((sent = JSON.parse(body)), new Response('', { status: 401 }));
    const ai = fromLanguageModel(createOpenAI({ apiKey: 'test-key', fetch }).responses('gpt-5'));
    await assert.rejects(ai.fetchRequest(HELLO), { code: 'AI_CHAT_AUTHENTICATION' });
    assert.equal(sent.store, false);
  });

  it('refuses what is not a language model', () => {
    for (const wrong of [undefined, 'anthropic/claude-sonnet-4-5', { specificationVersion: 'v1', doStream() {} }]) {
      assert.throws(() => fromLanguageModel(wrong), { name: 'TypeError', message: /specification v2, v3 or v4/ });
    }
  });
});
