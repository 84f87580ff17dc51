import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { startModel } from '../../scripts/model/server.js';
import { inProject } from '../../scripts/paths.js';
import { useChromium } from '../support/chromium.js';

/** Runs in the page. */
async function askForTheTime(endpoint) {
  const { ChatService, defineTool, openAICompatible } = await import('chatkeep');
  const { clockTool } = await import('/www/model/clock-tool.js');
  const { coachSmallModel } = await import('/www/model/small-model.js');
  const coached = coachSmallModel(openAICompatible(endpoint));
  // This model calls a tool only when it must, and must not once it has the result.
  const steered = (request) => ({
    ...request,
    tool_choice: request.messages.at(-1).role === 'user' ? 'required' : undefined,
  });
  const cities = [];
  const service = await ChatService.create({
    ai: {
      fetchRequest: (request) => coached.fetchRequest(steered(request)),
      streamRequest: (request) => coached.streamRequest(steered(request)),
    },
    tools: [defineTool({ ...clockTool.function, execute: ({ city }) => (cities.push(city), `17:23 in ${city}`) })],
  });
  await service.chat().user('What time is it in Tokyo?');
  await service.send();
  return { cities, messages: service.chat().messages(), chunks: service.stream().chunks() };
}

describe('a service with a real model', () => {
  const { openPage } = useChromium({ routes: { '/www': inProject('www') } });

  it('runs a tool and stores the answer in one send', async (test) => {
    const { baseURL, model, stop } = await startModel();
    test.after(stop);
    const { cities, messages, chunks } = await (await openPage(test)).evaluate(askForTheTime, { baseURL, model });

    assert.deepEqual(cities, ['Tokyo']);
    assert.deepEqual(
      messages.map(({ role }) => role),
      ['user', 'assistant', 'tool', 'assistant'],
    );
    const [, asked, result, answer] = messages;
    assert.deepEqual([result.tool_call_id, result.content], [asked.tool_calls[0].id, '17:23 in Tokyo']);
    assert.match(answer.content, /17:23/);
    const pieces = chunks.filter(({ type }) => type === 'content').map(({ text }) => text);
    assert.ok(pieces.length > 1, 'the answer came in pieces');
    assert.equal(pieces.join(''), asked.content + answer.content);
    test.diagnostic(answer.content);
  });
});
