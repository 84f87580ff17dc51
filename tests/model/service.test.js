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

/** Runs in the page. */
async function askAboutAnEarlierChat(endpoint) {
  const { ChatService, DBOPFS, openAICompatible } = await import('chatkeep');
  const { ChatLibrary, recallTool } = await import('/dist/library.js');
  const [storage, model] = [new DBOPFS({ applicationId: 'recall' }), openAICompatible(endpoint)];
  const library = new ChatLibrary(storage);
  const chats = ['We decided to use Postgres as the database for billing.', 'The ferry leaves at nine.'];
  const { imported } = await library.import(
    new Blob([JSON.stringify(chats.map((content) => [{ role: 'user', content, createdAt: '2026-03-10T09:00:00Z' }]))]),
  );

  // This model needs to see the tool used, and calls it only when it must.
  const workedRound = ([thing, purpose, choice]) => [
    { role: 'user', content: `Which ${thing} did we choose for ${purpose}?` },
    {
      role: 'assistant',
      content: '',
      tool_calls: [
        { id: thing, type: 'function', function: { name: 'recall', arguments: `{"query":"${thing} for ${purpose}"}` } },
      ],
    },
    {
      role: 'tool',
      tool_call_id: thing,
      content: JSON.stringify({
        passages: [
          { messages: [{ role: 'user', text: `We decided to use ${choice} as the ${thing} for ${purpose}.` }] },
        ],
      }),
    },
    { role: 'assistant', content: `We decided to use ${choice}.` },
  ];
  const example = [
    ['paint', 'fences', 'Sikkens'],
    ['font', 'letters', 'Garamond'],
    ['bank', 'savings', 'Nordea'],
  ].flatMap(workedRound);
  function coached({ messages, tools, ...request }) {
    const mustCall = messages.at(-1).role === 'user';
    const choice = mustCall && { tools, tool_choice: 'required', parallel_tool_calls: false };
    return { ...request, ...choice, messages: [...example, ...messages], temperature: 0, max_tokens: 100 };
  }
  const service = await ChatService.create({
    ai: {
      fetchRequest: (request) => model.fetchRequest(coached(request)),
      streamRequest: (request) => model.streamRequest(coached(request)),
    },
    storage,
    chatFileName: 'now.jsonl',
    tools: [recallTool(library)],
  });
  await service.send({ text: 'Which database did we choose for billing?' });
  return { source: imported[0], messages: (await library.read('now.jsonl')).messages };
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

  it('answers from an earlier chat, and stores only a reference to it', async (test) => {
    const { baseURL, model, stop } = await startModel();
    test.after(stop);
    const { source, messages } = await (await openPage(test)).evaluate(askAboutAnEarlierChat, { baseURL, model });

    const [, asked, result, answer] = messages;
    test.diagnostic(answer?.content ?? asked.content);
    assert.deepEqual([messages.length, result.data.map(({ name }) => name)], [4, [source]]);
    assert.match(answer.content, /Postgres/);
    assert.doesNotMatch(JSON.stringify(messages.slice(0, 3)), /Postgres/);
  });
});
