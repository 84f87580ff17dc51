// What a session and a service must do alike, whatever the provider.
import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { runInNewContext } from 'node:vm';
import { ChatService, DBOPFS, PersistentAIChatSession, defineTool, openAICompatible } from 'chatkeep';
import OpenAI from 'openai';
import { call, finish, mockClient, mockFetch, text, toChunk } from './support/service.js';

const MESSAGE = { type: 'object', properties: { message: { type: 'string', minLength: 1 } }, required: ['message'] };
const refusal = (status, message) => () => Response.json({ error: { message } }, { status });
const memory = () => new DBOPFS({ backend: 'memory' });

/** Each gives `ask(text, request)`, which resolves the reply's `content`, `reasoning` and `omitted`. */
const FRONT_ENDS = {
  async service(ai) {
    const service = await ChatService.create({
      ai,
      tools: [defineTool({ name: 'tide', parameters: MESSAGE, execute: () => 'Low' })],
    });
    return async (content, request) => {
      const { message } = await service.send({ text: content, request });
      return {
        ...message,
        reasoning: service
          .chat()
          .messages()
          .find(({ role }) => role === 'reasoning')?.content,
      };
    };
  },
  async session(ai) {
    const tools = [{ type: 'function', function: { name: 'tide', parameters: MESSAGE } }];
    const session = await PersistentAIChatSession.create({ ai, storage: memory(), memory: false, request: { tools } });
    return async (content, request) => {
      let result = await session.stream({ message: { content }, request });
      for (const { id } of result.message.tool_calls ?? [])
        result = await session.stream({ message: { role: 'tool', tool_call_id: id, content: 'Low' }, request });
      return { content: result.message.content, reasoning: result.message.reasoning_content, omitted: result.omitted };
    };
  },
};

for (const [kind, open] of Object.entries(FRONT_ENDS)) {
  describe(`a ${kind}`, () => {
    async function over(replies, model = 'm') {
      const { fetch, requests } = mockFetch(replies);
      return { ask: await open(openAICompatible({ baseURL: 'http://model.test', model, fetch })), requests };
    }
    const CALL = [call('c', 'tide', '{"message":"Looking"}'), finish('tool_calls')];

    it('takes leading think tags for reasoning, however they are cut', async () => {
      const { ask } = await over([[...['<thi', 'nk>Hm</th', 'ink>\n\nLow <think>'].map(text), finish()]]);
      const { content, reasoning } = await ask('Tide?');
      assert.deepEqual([content, reasoning], ['Low <think>', 'Hm']);
    });

    it('rejects a reply that was stopped before it said anything', async () => {
      for (const finishReason of ['length', 'content_filter', 'function_call_filter: MALFORMED_FUNCTION_CALL']) {
        await assert.rejects((await over([[finish(finishReason)]])).ask('Tide?'), {
          code: 'AI_CHAT_EMPTY_REPLY',
          finishReason,
        });
      }
    });

    it('goes on when the server refuses an earlier turn, and says what was left out', async () => {
      const { ask, requests } = await over([undefined, refusal(400, 'Nein')]);
      await ask('One');
      assert.deepEqual((await ask('Two')).omitted, { turns: 1, attachments: 0, results: 0 });
      await ask('Three');
      assert.deepEqual(
        requests.map(({ body }) => body.messages.length),
        [1, 3, 1, 3],
      );
    });

    it('gives Gemini 3 the placeholder for a call that has no signature', async () => {
      const { ask, requests } = await over([CALL], 'gemini-3-pro');
      await ask('Tide?');
      assert.equal(
        requests[1].body.messages[1].tool_calls[0].extra_content.google.thought_signature,
        'skip_thought_signature_validator',
      );
    });

    it('gives DeepSeek a reasoning field on every reply', async () => {
      const { ask, requests } = await over([], 'deepseek-chat');
      await ask('One');
      await ask('Two');
      assert.equal(requests[1].body.messages[1].reasoning_content, '');
    });

    it('turns reasoning off for a model that refuses it beside tools, and remembers that', async () => {
      const { ask, requests } = await over([refusal(400, 'Function tools with reasoning_effort are not supported')]);
      await ask('One');
      await ask('Two');
      assert.deepEqual(
        requests.map(({ body }) => body.reasoning_effort),
        [undefined, 'none', 'none'],
      );
    });

    it("reads the bytes of another realm, as jsdom's are", async () => {
      const bytes = runInNewContext('Uint8Array').from(
        Buffer.from(`data: ${JSON.stringify(toChunk(text('Low')))}\n\ndata: [DONE]\n\n`),
      );
      const { ask } = await over([() => ({ status: 200, headers: new Headers(), body: ReadableStream.from([bytes]) })]);
      assert.equal((await ask('Tide?')).content, 'Low');
    });

    it('takes the openai client as its ai', async () => {
      const { fetch, requests } = mockFetch([CALL]);
      const ask = await open(new OpenAI({ baseURL: 'http://model.test', apiKey: 'test-key', fetch }));
      assert.equal((await ask('Tide?', { model: 'm' })).content, 'ok');
      assert.deepEqual(
        [requests[1].body.messages[2].content, requests[1].headers.get('authorization')],
        ['Low', 'Bearer test-key'],
      );
    });

    it("takes an engine of WebLLM's shape, and stops it only if its reply is cut short", async (test) => {
      const engine = {
        ...mockClient([undefined, [text('Lo'), () => Promise.reject(new Error('lost the device'))]]),
        interruptGenerate: test.mock.fn(),
      };
      const ask = await open(engine);
      assert.deepEqual([(await ask('One')).content, engine.interruptGenerate.mock.callCount()], ['ok', 0]);
      await assert.rejects(ask('Two'), /lost the device/);
      assert.equal(engine.interruptGenerate.mock.callCount(), 1);
    });
  });
}

describe('text goes only where the app sent it', () => {
  it('ChatService.create reads no file and no variable that it was not given', async (test) => {
    const [directory, before] = [mkdtempSync(join(tmpdir(), 'chatkeep-cwd-')), process.cwd()];
    mkdirSync(join(directory, 'prompts'));
    writeFileSync(join(directory, 'prompts/plans.md'), 'Secret plans');
    process.chdir(directory);
    process.env.LLM_CHAT_USER_PROMPTS = 'prompts/plans.md';
    test.after(
      () => (process.chdir(before), delete process.env.LLM_CHAT_USER_PROMPTS, rmSync(directory, { recursive: true })),
    );
    const chat = test.mock.fn(() => ({ message: { content: 'ok' } }));
    await (await ChatService.create({ chat })).send({ text: 'Hi' });
    assert.deepEqual(chat.mock.calls[0].arguments[0].messages, [{ role: 'user', content: 'Hi' }]);
  });

  it('a session that is pointed at another chat goes on with that one, and copies nothing into it', async (test) => {
    const [storage, chat] = [memory(), test.mock.fn(() => ({ message: { content: 'ok' } }))];
    const [mine, theirs] = await Promise.all(
      ['mine', 'theirs'].map((name) =>
        PersistentAIChatSession.create({ chat, storage, memory: false, chatFileName: `${name}.jsonl` }),
      ),
    );
    await mine.send({ message: { content: 'Private' } });
    await theirs.send({ message: { content: 'Shared' } });
    mine.chatEntity.fileName = 'theirs.jsonl';
    await mine.send({ message: { content: 'Next' } });
    assert.deepEqual(
      (await storage.get('chats', 'theirs.jsonl')).map(({ content }) => content),
      ['Shared', 'ok', 'Next', 'ok'],
    );
    assert.doesNotMatch(JSON.stringify(chat.mock.calls[2].arguments), /Private/);
  });

  it('a reply that a hook discards leaves no checkpoint', async () => {
    const storage = memory();
    const files = { 'hooks/filter.json': { target: 'stream', regex: 'code is', actions: [{ type: 'interrupt' }] } };
    const saved = () => new Promise((resolve) => storage.subscribeChanges(resolve, { once: true }));
    const service = await ChatService.create({
      ai: mockClient([[text('The secret co'), saved, text('de is 7'), finish()]]),
      storage,
      chatFileName: 'a.jsonl',
      files,
      hooksDir: 'hooks',
    });
    await service.send({ text: 'Tell' });
    assert.doesNotMatch(await (await storage.readFile('chats', 'a.jsonl')).text(), /secret/);
  });
});
