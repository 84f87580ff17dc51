// Nothing in a reply is lost or misfiled.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { ChatService, PersistentAIChatSession, defineTool } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import { FRONT_ENDS, memory, reply, scripted } from './support/front-ends.js';

const saying = (delta, usage) => scripted((body) => reply(body, delta, usage));

const REASONED = [
  'Add them.\n</think>\n\nFour.',
  'Add them.</think>Four.',
  '<thought>Add them.</thought>Four.',
  '[THINK]Add them.[/THINK]Four.',
  '<thinking>Add them.</thinking>\nFour.',
];
const QUOTED = [
  'The tag </think> ends the reasoning.',
  'It ends with `</think>`.',
  'Like this:\n```\nHm.\n</think>\n```\nThat is all.',
  'Models write <think>Hm.</think> first.',
  '<think> opens the reasoning.',
  '<think> and </think> enclose it.',
  '<think> is the opening tag and </think> is the closing tag.',
  'Line 4 has a stray tag:\n\n</reasoning>\n\nRemove it.',
  'See this.\n~~~xml\n</thought>\n~~~',
  '{"tag":"Done.</think>Four"}',
];

for (const [kind, open] of Object.entries(FRONT_ENDS)) {
  describe(`the reply to a ${kind}`, () => {
    const providers = (content) => [
      { ai: saying(content).ai },
      { chat: async () => ({ message: { role: 'assistant', content } }) },
    ];

    it('has reasoning under any of its tags as reasoning', async () => {
      for (const provider of REASONED.flatMap(providers))
        assert.deepEqual(await (await open(provider))('2 + 2?'), { content: 'Four.', reasoning: 'Add them.' });
    });

    it('may end its reasoning without a full stop', async () => {
      for (const [reasoning, gap] of [
        ['It is **4**', '\n\n'],
        ['So 2 + 2 = 4', ''],
      ]) {
        const ask = await open({ ai: saying(`${reasoning}</think>${gap}Four.`).ai });
        assert.deepEqual(await ask('2 + 2?'), { content: 'Four.', reasoning });
      }
    });

    it('keeps its text if it only quotes a tag', async () => {
      for (const content of QUOTED)
        for (const provider of providers(content))
          assert.deepEqual(await (await open(provider))('Which tag?'), { content, reasoning: undefined });
    });
  });
}

describe('a generated image', () => {
  const bytes = Buffer.from('\x89PNG of a kite', 'latin1');
  const url = `data:image/png;base64,${bytes.toString('base64')}`;
  const images = [{ type: 'image_url', image_url: { url } }];

  for (const content of ['Here is your kite.', '']) {
    it(`is an attachment that outlasts a reload and goes back, ${content ? 'with' : 'without'} text`, async () => {
      const { ai, requests } = saying({ content, images });
      const options = { ai, storage: memory(), chatFileName: 'a.jsonl' };
      await (await ChatService.create(options)).send({ text: 'Draw a kite' });
      const service = await ChatService.create(options);
      const { attachments, parts } = service.chat().messages()[1];
      assert.deepEqual(
        [attachments.map(({ name, type, size }) => [name, type, size]), parts],
        [[['generated-1.png', 'image/png', bytes.length]], undefined],
      );
      await service.send({ text: 'Make it red' });
      const [, drawn, next] = requests[1].messages;
      assert.deepEqual(
        [drawn.content, next.role, next.content[1].image_url.url],
        [content || '(A file.)', 'user', url],
      );
    });
  }

  it('stays a part if it is only a link', async () => {
    const link = 'https://images.test/kite.png';
    const service = await ChatService.create({ ai: saying({ images: [{ image_url: { url: link } }] }).ai });
    assert.equal((await service.send({ text: 'Draw' })).message.parts[0].data.url, link);
  });

  it("is in a session's result", async () => {
    const { ai } = saying({ content: '', images });
    const session = await PersistentAIChatSession.create({ ai, storage: memory(), memory: false });
    for (const way of ['send', 'stream'])
      assert.deepEqual((await session[way]({ message: { content: 'Draw' } })).message.images, images);
  });
});

describe('usage', () => {
  const counts = { prompt_tokens: 40, completion_tokens: 3 };

  it('has the cache hits under any of their names', async () => {
    for (const hits of [
      { cached_tokens: 32 },
      { prompt_cache_hit_tokens: 32 },
      { prompt_tokens_details: { cached_tokens: 32 } },
      { prompt_tokens_details: { cached_tokens: 0 }, cache_read_input_tokens: 32 },
    ]) {
      const service = await ChatService.create({ ai: saying('Hi', { ...counts, ...hits }).ai });
      assert.deepEqual((await service.send({ text: 'Hi' })).message.usage, {
        inputTokens: 40,
        outputTokens: 3,
        cachedTokens: 32,
      });
    }
  });

  it('has the cost, on the reply and summed for the chat and its listing', async () => {
    const storage = memory();
    const { ai } = saying('Hi', { ...counts, cost: 0.1 });
    const service = await ChatService.create({ ai, storage, chatFileName: 'a.jsonl' });
    for (const text of 'abc') assert.equal((await service.send({ text })).message.usage.cost, 0.1);
    const [listed] = await new ChatLibrary(storage).list();
    assert.deepEqual([service.usage().cost, listed.usage.cost], [0.3, 0.3]);
  });
});

describe("a provider's own tool", () => {
  const request = { tools: [{ type: 'web_search', filters: { domains: ['tides.test'] } }] };
  const PLACES = {
    "the service's request": [{ request }],
    prepare: [{ prepare: () => ({ request }) }],
    prepareStep: [{ prepareStep: () => ({ request }) }],
    "a send's request": [{}, request],
  };
  for (const [place, [options, ofSend]] of Object.entries(PLACES)) {
    it(`goes beside the service's tools from ${place}`, async () => {
      const { ai, requests } = saying('Low');
      const service = await ChatService.create({ ai, tools: [defineTool({ name: 'remind' })], ...options });
      await service.send({ text: 'Tide?', request: ofSend });
      const [theirs, ours] = requests[0].tools;
      assert.deepEqual([theirs, ours.function.name], [request.tools[0], 'remind']);
    });
  }
});
