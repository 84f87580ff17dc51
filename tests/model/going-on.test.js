import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { ChatService, defineTool, openAICompatible } from 'chatkeep';
import { startModel } from '../../scripts/model/server.js';

const DOT = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);

describe('with a real model that takes no images and 2,048 tokens, a chat', () => {
  let server;
  before(async () => (server = await startModel()));
  after(() => server?.stop());
  const open = (options) =>
    ChatService.create({
      ai: openAICompatible({ baseURL: server.baseURL, model: server.model }),
      request: { temperature: 0, max_tokens: 24 },
      ...options,
    });

  it('goes on after an image', async () => {
    const service = await open();
    await assert.rejects(service.send({ text: 'What is this?', attachments: [new File([DOT], 'dot.png')] }), {
      code: /^AI_CHAT_/,
      message: /image/,
    });
    const { message } = await service.send({ text: 'What is the capital of France?' });
    assert.deepEqual([message.content.length > 0, message.omitted], [true, { turns: 0, attachments: 1, results: 0 }]);
  });

  for (const contextWindow of [undefined, { maxTokens: 1500 }]) {
    it(`finishes a tool turn that is too large, ${contextWindow ? 'with' : 'without'} a window`, async () => {
      const log = Array.from({ length: 600 }, (_, day) => `Day ${day}: the tide rose ${(day * 7) % 11} metres.`).join(
        '\n',
      );
      const service = await open({ contextWindow, tools: [defineTool({ name: 'log', execute: () => log })] });
      // This model rarely calls a tool, so the call is made for it.
      await service.chat().user('What does the log say of the tide?');
      await service.injectToolCall('log', {});
      const { message } = await service.send({});
      assert.deepEqual([message.content.length > 0, message.omitted.results], [true, 1]);
      assert.ok(message.usage.inputTokens < 2048);
      assert.equal(
        service
          .chat()
          .messages()
          .find(({ role }) => role === 'tool').content,
        log,
      );
    });
  }
});
