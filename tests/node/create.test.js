import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { ChatService, openAICompatible } from 'chatkeep';
import {
  ask,
  assertValidRequest,
  brief,
  calls,
  idle,
  lines,
  mockFetch,
  never,
  newGate,
  newTool,
  says,
  toolCall,
} from './support/service.js';

const create = (options) => ChatService.create({ files: {}, ...options });
const reply = (content, made) => ({ message: { role: 'assistant', content, tool_calls: made } });
const streaming = (streamRequest) => create({ ai: { fetchRequest: never, streamRequest } });
const texts = (service) =>
  service
    .stream()
    .chunks()
    .flatMap((chunk) => chunk.text ?? []);

describe('ChatService.create', () => {
  const replies = () => [reply('', [toolCall('c', 't')]), { choices: [{ ...reply('Low'), finish_reason: 'stop' }] }];
  const providers = {
    'a chat function': (chat) => ({ chat }),
    'an ai that cannot stream': (fetchRequest) => ({ ai: { fetchRequest } }),
  };
  for (const [name, provide] of Object.entries(providers)) {
    it(`runs the loop over ${name}, in either shape of reply`, async () => {
      const [left, requests, tool] = [replies(), [], newTool('t')];
      const provider = provide(async (request) => (requests.push(request), left.shift()));
      const service = await ask(
        await create({ ...provider, tools: [tool], systemPrompt: 'Rules', request: { temperature: 0 } }),
      );
      assert.deepEqual(lines(service), ['user: Hi', 'assistant: ', 'tool: t done', 'assistant: Low']);
      const { messages, signal, ...options } = requests[1];
      assert.deepEqual(brief(messages), ['system: Rules', 'user: Hi', 'assistant: ', 'tool: t done']);
      assert.deepEqual([options, signal.aborted], [{ temperature: 0, tools: [tool.toOpenAI()] }, false]);
      assertValidRequest(requests[1]);
    });
  }

  it('sends request options through our transport, with neighbours merged', async () => {
    const { fetch, requests } = mockFetch([calls('t'), calls('t'), says('Low')]);
    const ai = openAICompatible({ baseURL: 'http://localhost/v1', model: 'm', fetch });
    const service = await create({
      ai,
      tools: [newTool('t')],
      maxToolCallRounds: 1,
      request: { toolChoice: 'required', seed: 7 },
    });
    await service.chat().user('First');
    await ask(service);
    assert.deepEqual(
      requests.map(({ body }) => [body.tool_choice, body.seed]),
      [
        ['required', 7],
        ['required', 7],
        ['none', 7],
      ],
    );
    assert.deepEqual(brief(requests[0].body.messages), ['user: First\n\nHi']);
  });

  it('takes any field of the configuration, and has loaded the files when it resolves', async () => {
    const service = await create({ chat: never, systemPromptDir: 'p', trimMessages: true, files: { 'p/a.md': 'A' } });
    assert.deepEqual(
      [service.config.trimMessages, service.chat().getSystem().content],
      [true, 'general\n    a\n        A'],
    );
  });

  it('rejects bad options', async () => {
    await assert.rejects(create({}), TypeError);
    await assert.rejects(create({ chat: never, ai: { fetchRequest: never } }), { code: 'AI_CHAT_AMBIGUOUS_PROVIDER' });
    for (const bad of [
      { chat: 1 },
      { sytemPrompt: '' },
      { toString: 1 },
      { request: { messages: [] } },
      { contextWindow: {} },
      { tools: [{}] },
    ]) {
      await assert.rejects(create({ chat: never, ...bad }), TypeError);
    }
  });

  it('rejects a send whose reply is none', async () => {
    for (const value of [undefined, 42, {}])
      await assert.rejects(ask(await create({ chat: async () => value })), { code: 'AI_CHAT_INVALID_RESPONSE' });
  });
});

describe("an app's own streaming ai", () => {
  it('has its chunks passed on, and the rest taken from its reply', async () => {
    const service = await streaming(async ({ onChunk, onResponse }) => {
      onChunk('hm', 'id', true);
      onChunk('Lo', 'id', false);
      onResponse(reply('Low'));
    });
    await ask(service);
    assert.deepEqual(
      [texts(service), lines(service)],
      [
        ['hm', 'Lo', 'w'],
        ['user: Hi', 'reasoning: hm', 'assistant: Low'],
      ],
    );
  });

  it('has its reply stored, if that differs from what it streamed', async () => {
    const service = await ask(await streaming(async ({ onChunk }) => (onChunk('Lo, er, low'), reply('Low'))));
    assert.equal(lines(service)[1], 'assistant: Low');
  });

  it('has a call run once, however often it is reported', async (test) => {
    const [made, run] = [toolCall('c', 't'), test.mock.fn(() => ({ result: 'Low' }))];
    const service = await streaming(async ({ messages, onDataChunk, onToolCall, onResponse }) => {
      if (messages.length > 1) return 'Done';
      onDataChunk({ choices: [{ delta: { tool_calls: [{ index: 0, ...made }] } }] });
      await onToolCall(made);
      onResponse(reply('', [made]));
      return reply('', [made]);
    });
    service.tools().add(newTool('t', run));
    await ask(service);
    assert.deepEqual([run.mock.callCount(), texts(service)], [1, ['{}', 'Done']]);
  });

  for (const ending of ['resolved', 'was interrupted']) {
    it(`is not heard once it ${ending}`, async () => {
      const gate = newGate();
      let emit;
      const service = await streaming(({ onChunk }) => ((emit = onChunk), gate().then(() => 'Low')));
      const sent = ask(service);
      await gate.reached;
      if (ending === 'resolved') gate.open();
      else service.interrupt();
      await sent;
      const [snapshot, chunks] = [service.getSnapshot(), service.stream().chunks()];
      emit('late');
      await idle();
      assert.deepEqual([service.getSnapshot(), service.stream().chunks()], [snapshot, chunks]);
    });
  }
});

describe('contextWindow', () => {
  const countTokens = (content) => (content.match(/word/g) ?? []).length * 100;

  async function chatAtLength(contextWindow) {
    const requests = [];
    async function chat(request) {
      requests.push(request);
      if (!request.tools) return reply('the gist');
      return request.messages.at(-1).role === 'user' ? reply('', [toolCall('c', 't')]) : reply('word');
    }
    const service = await create({
      chat,
      tools: [newTool('t')],
      systemPrompt: 'Rules',
      contextWindow: { maxTokens: 900, countTokens, ...contextWindow },
    });
    for (let turn = 0; turn < 8; turn += 1) await ask(service, `word ${turn}`);
    return { service, requests };
  }

  it('drops whole turns from the request, and none from the chat', async () => {
    const { service, requests } = await chatAtLength();
    for (const request of requests) {
      assertValidRequest(request);
      assert.match(brief(request.messages).join('|'), /^system: Rules\|user: word \d/);
      assert.ok(countTokens(JSON.stringify(request.messages)) <= 900);
    }
    assert.equal(requests.at(-1).messages.at(-3).content, 'word 7');
    assert.equal(service.chat().messages().length, 32);
  });

  it("has the model summarize what it drops, out of the stream's sight, and forgets that on a clear", async () => {
    const { service, requests } = await chatAtLength({ summarize: true });
    assert.match(requests.at(-1).messages[0].content, /^Rules[^]*the gist/);
    assert.deepEqual(
      [
        ...new Set(
          service
            .stream()
            .summary()
            .map(({ content }) => content),
        ),
      ],
      ['', 'word'],
    );
    service.chat().clear();
    await ask(service);
    assert.equal(requests.at(-1).messages[0].content, 'Rules');
  });
});
