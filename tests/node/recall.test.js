import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { ChatService, DBOPFS, defineTool } from 'chatkeep';
import { ChatLibrary, recallTool } from 'chatkeep/library';
import { mapBackend } from '../support/page/map-backend.js';
import { call, finish, mockClient, says } from './support/service.js';

const QUESTION = 'Which database did we choose for billing?';
const recalls = (args = { query: QUESTION }) => [call('r', 'recall', JSON.stringify(args)), finish('tool_calls')];
const books = [call('b', 'book'), finish('tool_calls')];
const book = defineTool({ name: 'book', needsApproval: true, execute: () => 'Booked' });
let stores = 0;

/** A store with an earlier chat about the boat, and one about the house. */
async function newApp() {
  const files = new Map();
  const storage = new DBOPFS({ applicationId: `recall-${++stores}`, backend: mapBackend(files) });
  const library = new ChatLibrary(storage);
  const names = {};
  for (const [project, database, createdAt] of [
    ['boat', 'Postgres', '2026-03-10T23:30:00Z'],
    ['house', 'Oracle', '2026-05-01T00:00:00Z'],
  ]) {
    const messages = [
      { role: 'user', content: 'What suits us?', createdAt },
      { role: 'assistant', content: `We decided to use ${database} for billing`, createdAt },
    ];
    [names[project]] = (
      await library.import(new Blob([JSON.stringify([{ title: `The ${project}`, messages }])]))
    ).imported;
    await library.update(names[project], { metadata: { project } });
  }
  async function open(replies, options, more) {
    const ai = mockClient(replies);
    const tools = [recallTool(library, options), book];
    const service = await ChatService.create({ ai, storage, chatFileName: 'now.jsonl', tools, ...more });
    const results = (at) => ai.bodies.at(at).messages.filter(({ tool_call_id: id }) => id === 'r');
    return { service, ai, sent: (at = -1) => results(at).at(-1).content };
  }
  async function eraseSource() {
    const source = await ChatService.create({ ai: mockClient(), storage, chatFileName: names.boat });
    await source.erase(source.getSnapshot().messages[1].id);
  }
  const stored = () => Array.from(files.values(), (bytes) => Buffer.from(bytes ?? []).toString()).join();
  return { storage, library, names, open, eraseSource, stored };
}

describe('recallTool', () => {
  it('gives the model passages in that turn, and stores only references', async () => {
    const { library, names, open, eraseSource, stored } = await newApp();
    const { service, sent } = await open([recalls(), says('I found it')], { where: { project: 'boat' } });
    await service.send({ text: QUESTION });
    assert.deepEqual(JSON.parse(sent()).passages, [
      {
        title: 'The boat',
        date: '2026-03-10T23:30:00.000Z',
        messages: [
          { role: 'user', text: 'What suits us?' },
          { role: 'assistant', text: 'We decided to use Postgres for billing' },
        ],
      },
    ]);
    const { messages } = await library.read(names.boat);
    assert.deepEqual(service.getSnapshot().messages[2].data, [{ name: names.boat, messageId: messages[1].id }]);

    await service.send({ text: 'Thanks' });
    assert.doesNotMatch(sent() + JSON.stringify([service.getSnapshot(), service.chat()]), /postgres/i);
    assert.match(stored(), /postgres/i);
    await eraseSource();
    assert.doesNotMatch(stored(), /postgres/i);
  });

  it('finds nothing of its own chat, of a deleted one, or of its earlier calls', async () => {
    const { library, names, open } = await newApp();
    const failing = recalls({ query: 'zebra', from: 'last week' });
    await (
      await open([recalls({ query: 'zebra billing' }), failing], {}, { chatFileName: 'before.jsonl' })
    ).service.send({ text: 'Look' });
    await library.delete(names.house);
    const { service } = await open([recalls({ query: 'zebra billing result turn error date' })]);
    await service.send({ text: QUESTION });
    assert.deepEqual(
      service.getSnapshot().messages[2].data.map(({ name }) => name),
      [names.boat],
    );
  });

  it('takes whole days, months and years, and tells the model of a date that is none', async () => {
    const { library } = await newApp();
    const found = async (period) => {
      const [{ result, status }] = await recallTool(library).execute({ query: 'billing', ...period });
      return status === 'error'
        ? result
        : JSON.parse(result)
            .passages.map(({ title }) => title)
            .join();
    };
    assert.equal(await found({ from: '2026-03-10', to: '2026-03-10' }), 'The boat');
    assert.equal(await found({ from: null, to: '2026-04' }), 'The boat');
    assert.equal(await found({ from: Date.UTC(2026, 3), to: '2026' }), 'The house');
    assert.equal(await found({ from: '', to: '2026-03-10T23:00Z' }), '');
    assert.match(await found({ to: '10/03/2026' }), /to must be a date as YYYY-MM-DD/);
    assert.match(await found({ query: ' ' }), /query must be/);
  });

  for (const isErased of [false, true]) {
    it(`reads its passages again when the turn goes on after a reload${isErased ? ', less what was erased' : ''}`, async () => {
      const { open, eraseSource } = await newApp();
      const first = await open([recalls(), books]);
      await first.service.send({ text: QUESTION });
      first.service.dispose();
      if (isErased) await eraseSource();
      const { service, sent } = await open([]);
      await service.approve('b');
      assert.deepEqual([/Postgres/.test(sent()), /Oracle/.test(sent())], [!isErased, true]);
      if (!isErased) assert.equal(sent(), first.sent());
    });
  }

  it('lets an after hook take words out, also for a regenerated reply', async () => {
    const { open, stored } = await newApp();
    const { service, sent } = await open([recalls()]);
    service
      .tools()
      .hook()
      .after('recall')
      .do((result) => void (result.result = result.result.replace('Postgres', 'zqhidden')));
    await service.send({ text: QUESTION });
    await service.regenerate();
    for (const at of [1, 2]) assert.deepEqual([/Postgres/.test(sent(at)), /zqhidden/.test(sent(at))], [false, true]);
    assert.doesNotMatch(stored(), /zqhidden/);
  });

  it('keeps its text out of a summary, and out of the result of an injected call', async () => {
    const { storage, open } = await newApp();
    const summarized = [];
    const summarize = ({ messages }) => (summarized.push(...messages), 'So far');
    const { service } = await open([recalls()], {}, { contextWindow: { maxTokens: 900, summarize } });
    await service.send({ text: QUESTION });
    await service.injectToolCall('recall', { query: QUESTION });
    for (let turn = 0; turn < 4; turn++) await service.send({ text: 'word '.repeat(150) });
    assert.ok(summarized.some(({ role }) => role === 'tool'));
    assert.doesNotMatch(JSON.stringify([summarized, await storage.get('chats', 'now.jsonl')]), /Postgres/);
  });

  it('refuses options that would open more chats than were meant', async () => {
    const { library } = await newApp();
    for (const options of [
      { were: {} },
      { where: { project: undefined } },
      { where: { project: NaN } },
      { where: null },
      { where: [] },
      { limit: 51 },
    ])
      assert.throws(() => recallTool(library, options), TypeError, JSON.stringify(options));
    assert.throws(() => recallTool({}), /takes a ChatLibrary/);
    await assert.rejects(library.list({ where: { project: undefined } }), /where.project is undefined/);
    await assert.rejects(
      library.search('a', { where: new Map([['project', 'boat']]) }),
      /where must be a plain object/,
    );
  });
});
