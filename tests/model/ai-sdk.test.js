// fromLanguageModel with @ai-sdk/openai-compatible against llama.cpp.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { ChatService, defineTool } from 'chatkeep';
import { fromLanguageModel } from 'chatkeep/ai-sdk';
import { startModel } from '../../scripts/model/server.js';
import { clockTool } from '../../www/model/clock-tool.js';
import { coachSmallModel } from '../../www/model/small-model.js';

const asking = (content) => ({ messages: [{ role: 'user', content }], temperature: 0 });

describe('an AI SDK model on a real server', () => {
  let server;
  let ai;

  before(async () => {
    server = await startModel();
    ai = fromLanguageModel(
      createOpenAICompatible({ name: 'llama', baseURL: server.baseURL, includeUsage: true })(server.model),
    );
  });
  after(() => server?.stop());

  it('streams up to the token limit, and counts the tokens', async () => {
    const pieces = [];
    const { choices, usage } = await ai.streamRequest({
      ...asking('Tell me a long story.'),
      max_tokens: 8,
      onChunk: (text) => pieces.push(text),
    });
    assert.ok(pieces.length > 1, 'the reply came in pieces');
    assert.deepEqual([choices[0].message.content, choices[0].finish_reason], [pieces.join(''), 'length']);
    assert.equal(usage.completion_tokens, 8);
    assert.ok(usage.prompt_tokens > 5);
  });

  it('aborts in the middle of a reply', async () => {
    const controller = new AbortController();
    const request = {
      ...asking('Tell me a long story.'),
      max_tokens: 200,
      signal: controller.signal,
      onChunk: () => controller.abort(),
    };
    await assert.rejects(ai.streamRequest(request), { name: 'AbortError' });
  });

  it('reports an overflow as one', () =>
    assert.rejects(ai.fetchRequest(asking('tide '.repeat(3000))), { code: 'AI_CHAT_CONTEXT_OVERFLOW' }));

  it('runs a tool and answers from its result', async () => {
    const coached = coachSmallModel(ai);
    // This model calls a tool only when it must, and must not once it has the result.
    const steered = (request) => ({
      ...request,
      tool_choice: request.messages.at(-1).role === 'user' ? 'required' : undefined,
    });
    const cities = [];
    const service = await ChatService.create({
      ai: { fetchRequest: (request) => coached.fetchRequest(steered(request)) },
      tools: [defineTool({ ...clockTool.function, execute: ({ city }) => (cities.push(city), `17:23 in ${city}`) })],
    });
    await service.chat().user('What time is it in Tokyo?');
    await service.send();
    assert.deepEqual(cities, ['Tokyo']);
    assert.match(service.chat().messages().at(-1).content, /17:23/);
  });
});
