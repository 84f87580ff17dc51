import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { ChatServiceConfiguration, OpenAIChatService, OpenAIChatServiceConfiguration, Prompt } from 'chatkeep';
import {
  ask,
  brief,
  calls,
  finish,
  lines,
  mockClient,
  mockFetch,
  newConfig,
  newTool,
  openAIConfig,
  overClient,
  says,
  text,
  thought,
  toolCall,
} from './support/service.js';

const delta = (fields, reason) => ({ choices: [{ delta: fields, finish_reason: reason }] });

async function bodyFor(settings, prepare = () => {}) {
  const { service, bodies } = overClient([], settings);
  await prepare(service);
  await ask(service);
  return bodies[0];
}

describe('OpenAIChatService', () => {
  it('needs a model and a server', () => {
    assert.throws(() => new OpenAIChatService(mockClient(), new OpenAIChatServiceConfiguration({})), /model/);
    assert.throws(() => new OpenAIChatService(undefined, openAIConfig(), newConfig()), /OPENAI_BASE_URL/);
  });

  it('takes the options of our own client, and never stores the key', async () => {
    const { fetch, requests } = mockFetch();
    const api = { baseURL: 'http://localhost/v1', apiKey: 'sk-made-up', headers: { 'x-app': 'tides' }, fetch };
    const service = await ask(new OpenAIChatService(api, openAIConfig(), newConfig()));
    const [{ url, headers, body }] = requests;
    assert.deepEqual(
      [url, headers.get('authorization'), headers.get('x-app'), body.model],
      ['http://localhost/v1/chat/completions', 'Bearer sk-made-up', 'tides', 'm'],
    );
    assert.deepEqual(lines(service), ['user: Hi', 'assistant: ok']);
    assert.doesNotMatch(JSON.stringify([service.chat(), service.getSnapshot()]), /sk-made-up/);
  });

  it("finds its server in either configuration's map", async (test) => {
    const { fetch, requests } = mockFetch();
    test.mock.method(globalThis, 'fetch', fetch);
    const variables = {
      OPENAI_BASE_URL: 'http://localhost/env',
      OPENAI_API_KEY: 'k',
      LLM_CHAT_OPENAI_DEFAULT_MODEL: 'm',
    };
    await ask(new OpenAIChatService(undefined, new OpenAIChatServiceConfiguration(variables), newConfig()));
    await ask(new OpenAIChatService(undefined, openAIConfig(), new ChatServiceConfiguration(variables)));
    assert.deepEqual(
      requests.map(({ url, headers }) => [url, headers.get('authorization')]),
      Array(2).fill(['http://localhost/env/chat/completions', 'Bearer k']),
    );
  });
});

describe('the body', () => {
  const bare = { model: 'm', messages: [{ role: 'user', content: 'Hi' }], stream: true };

  it('has only what is set', async () => {
    assert.deepEqual(await bodyFor({}), bare);
    assert.deepEqual(await bodyFor({ maxTokens: 5 }), { ...bare, max_tokens: 5 });
    const tool = newTool('t');
    const settings = {
      temperature: 0,
      maxTokens: 5,
      maxCompletionTokens: 9,
      stop: ['x'],
      topP: 1,
      reasoningEffort: 'low',
      toolChoice: 'auto',
      verbosity: 'high',
    };
    assert.deepEqual(await bodyFor(settings, (service) => service.tools().add(tool)), {
      ...{ ...bare, tools: [tool.toOpenAI()], temperature: 0, max_completion_tokens: 9, stop: ['x'] },
      ...{ top_p: 1, reasoning_effort: 'low', tool_choice: 'auto', verbosity: 'high' },
    });
  });

  function fill(service) {
    const chat = service.chat();
    chat.system().add(new Prompt('', 'Rules'));
    return Promise.all([
      chat.reasoning('hm'),
      chat.assistant('', [toolCall('c', 't')]),
      chat.tool('', 'c'),
      chat.assistant(''),
    ]);
  }

  it('has the system prompt and then the history, without reasoning or empty replies', async () => {
    assert.deepEqual((await bodyFor({}, fill)).messages, [
      { role: 'system', content: 'Rules' },
      { role: 'assistant', content: '', tool_calls: [toolCall('c', 't')] },
      { role: 'tool', content: '', tool_call_id: 'c' },
      { role: 'user', content: 'Hi' },
    ]);
  });

  it('can use the developer role, and send reasoning', async () => {
    const { messages } = await bodyFor({ useDeveloperRole: true, filterReasoning: false }, fill);
    assert.deepEqual(brief(messages.slice(0, 2)), ['developer: Rules', 'assistant: hm']);
  });

  it('can put the local time before every content', async (test) => {
    const zone = process.env.TZ;
    process.env.TZ = 'America/St_Johns';
    test.after(() => (zone === undefined ? delete process.env.TZ : (process.env.TZ = zone)));
    const old = { role: 'user', content: 'Old', createdAt: '2026-01-31T02:00:00.005Z' };
    const restore = (service) =>
      service.chat().restore({ systemPrompt: new Prompt('', 'Rules').toJSON(), messages: [old] });
    const { messages } = await bodyFor({ prefixWithTimestamp: true }, restore);
    assert.equal(messages[1].content, '2026-01-30T22:30:00.005-03:30: Old');
    assert.match(messages[0].content, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}-0[23]:30: Rules$/);
  });
});

describe("a client's chunks", () => {
  async function heard(...chunks) {
    const service = await ask(overClient([[...chunks, finish()], []]).service);
    return service
      .stream()
      .chunks()
      .map((chunk) => `${chunk.type} ${chunk.text ?? chunk.finishReason}`);
  }

  it('give content, reasoning, calls and the finish, in that order', async () => {
    const all = { tool_calls: [{ index: 0, ...toolCall('c', 't') }], reasoning: 'hm', content: 'Low' };
    assert.deepEqual(await heard(delta(all, 'tool_calls')), [
      'content Low',
      'reasoning hm',
      'tool_call_delta {}',
      'finish tool_calls',
    ]);
  });

  it('count only for the first choice, and not when empty', async () => {
    const two = {
      choices: [
        { index: 0, delta: { content: 'first' } },
        { index: 1, delta: { content: 'second' } },
      ],
    };
    assert.deepEqual(await heard({ choices: [] }, { choices: [{}] }, delta({ content: '', reasoning: '' }), two), [
      'content first',
      'finish stop',
    ]);
  });

  it('take reasoning from the details, else from either field', async () => {
    const details = [
      { type: 'reasoning.text', text: 'a' },
      { type: 'reasoning.encrypted', data: 'x' },
      { type: 'reasoning.summary', summary: 'b' },
    ];
    const chunks = [
      delta({ reasoning_details: details, reasoning: 'no' }),
      delta({ reasoning: 'c', reasoning_content: 'no' }),
      delta({ reasoning_content: 'd' }),
    ];
    assert.deepEqual(await heard(...chunks), ['reasoning ab', 'reasoning c', 'reasoning d', 'finish stop']);
  });

  it('keep the raw reason, even without a delta, and flag a reply that was cut', async () => {
    const replies = [
      [text('a'), finish('content_filter')],
      [text('b'), { choices: [{ finish_reason: 'length' }] }],
      [text('c'), finish('eos')],
      [text('d')],
    ];
    const { service } = overClient(replies);
    await service.send();
    assert.equal(service.stream().chunks().at(-1).truncated, true);
    await service.send();
    await service.send();
    await assert.rejects(service.send(), { code: 'AI_CHAT_STREAM_CUT' });
    const endings = service
      .stream()
      .summary()
      .map(({ finishReason, truncated }) => [finishReason, truncated]);
    assert.deepEqual(endings, [
      ['content_filter', true],
      ['length', undefined],
      ['eos', undefined],
    ]);
    assert.deepEqual(lines(service), ['assistant: a', 'assistant: b', 'assistant: c']);
    const { content, interrupted } = service.getSnapshot().messages.at(-1);
    assert.deepEqual([content, interrupted], ['d', true]);
  });
});

it('reasoning goes back only to the endpoint that gave it, after a restore too', async () => {
  const { service, bodies } = overClient([[thought('hm'), ...calls('t')], says('Low')]);
  service.tools().add(newTool('t'));
  await ask(service);
  assert.equal(bodies[1].messages[1].reasoning_content, 'hm');
  for (const [model, echo] of [
    ['m', 'hm'],
    ['other', undefined],
  ]) {
    const { messages } = await bodyFor({ model }, (next) =>
      next.chat().restore(JSON.parse(JSON.stringify(service.chat()))),
    );
    assert.equal(messages[1].reasoning_content, echo);
    assert.doesNotMatch(JSON.stringify(messages), /chatkeep_origin/);
  }
});
