// What a list and a page say of a chat, beside what its service says.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { ChatService, DBOPFS, PersistentAIChatSession } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import { mockClient, newGate } from './support/service.js';

let stores = 0;
function newApp() {
  const storage = new DBOPFS({ applicationId: `listing-${++stores}`, backend: 'memory' });
  return { storage, library: new ChatLibrary(storage), chatFileName: 'a.jsonl' };
}

describe('a listed chat', () => {
  it("has its service's usage", async () => {
    const { library, ...options } = newApp();
    const usage = { prompt_tokens: 10, completion_tokens: 4, prompt_tokens_details: { cached_tokens: 3 } };
    const chat = () => ({
      choices: [{ message: { role: 'assistant', content: 'Yes' }, finish_reason: 'stop' }],
      usage,
    });
    const service = await ChatService.create({ chat, ...options });
    await service.send({ text: 'One' });
    await service.regenerate();
    const expected = { requests: 2, inputTokens: 20, outputTokens: 8, cachedTokens: 6, reasoningTokens: 0 };
    assert.deepEqual([service.usage(), (await library.list())[0].usage], [expected, expected]);
  });

  it("is answering during a session's turn, and subscribers hear of its end", async () => {
    const [{ library, ...options }, gate, heard] = [newApp(), newGate(), []];
    const session = await PersistentAIChatSession.create({
      chat: async () => (await gate(), { message: { content: 'Yes' } }),
      memory: false,
      ...options,
    });
    await library.update('a.jsonl', { title: 'Tides' });
    await library.list();
    library.subscribe(({ action }) => heard.push(action));
    const sent = session.send({ message: { content: 'One' } });
    await gate.reached;
    assert.deepEqual([heard, (await library.list())[0].status], [['status'], 'answering']);
    gate.open();
    await sent;
    assert.deepEqual([(await library.list())[0].status, heard.at(-1)], ['idle', 'status']);
  });

  it('is chosen by a date in its metadata as it was stored', async () => {
    const { library } = newApp();
    for (const [name, due] of Object.entries({ a: new Date(0), b: new Date(1), c: null }))
      await library.update(name, { metadata: { due } });
    const names = async (due) => (await library.list({ where: { due } })).map(({ name }) => name);
    assert.deepEqual([await names(new Date(1)), await names(null)], [['b'], ['c']]);
  });
});

describe("a message's versions", () => {
  it('are the same in a snapshot and a page, and change only the messages that gain one', async () => {
    const { library, ...options } = newApp();
    const [service, other] = await Promise.all([1, 2].map(() => ChatService.create({ ai: mockClient(), ...options })));
    await service.send({ text: 'One' });
    await service.send({ text: 'Two' });
    const before = service.getSnapshot().messages;
    assert.ok(before.every((message) => !('versions' in message)));

    await other.edit(before[2].id, 'Three');
    const edited = other.getSnapshot().messages[2].id;
    await other.switchBranch(before[2].id);
    await service.annotate(before[3].id, { seen: true });
    const after = service.getSnapshot().messages;
    assert.deepEqual([after[2].versions, after[0] === before[0]], [[before[2].id, edited], true]);
    assert.deepEqual((await library.read('a.jsonl')).messages, after);

    const { kind, messages } = await library.read('a.jsonl', { through: edited, last: 2 });
    assert.deepEqual([kind, messages.map(({ content }) => content)], ['service', ['Three', 'ok']]);
    assert.deepEqual((await library.read('a.jsonl')).messages, after, 'nothing was switched');
    await assert.rejects(library.read('a.jsonl', { through: 'none' }), /has no message none/);
  });
});
