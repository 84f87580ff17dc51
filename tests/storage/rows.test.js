import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { ChatService, DBOPFS, defineTool } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import { chat, codeOf, say, serviceOn, sessionOn, textsOf } from '../support/page/stores.js';

const objectOfDepth = (depth) => Array.from({ length: depth }).reduce((inner) => ({ inner }), 0);
const listOf = (count) => new Array(count).fill(1);

describe('a value that is within the limits, in a row that may not be', () => {
  const WRITES = {
    'deep metadata': (service) => service.send({ text: 'Hi', metadata: objectOfDepth(128) }),
    'wide metadata': (service) => service.send({ text: 'Hi', metadata: { list: listOf(999_995) } }),
    'a wide result': (service) => service.send({ text: 'pay' }),
    async 'an edit of a message with much metadata'(service) {
      await say(service, 'Hi');
      const [{ id }] = service.getSnapshot().messages;
      for (const key of ['one', 'two', 'six']) await service.annotate(id, { [key]: listOf(350_000) });
      await service.edit(id, 'Ho');
    },
  };
  for (const [name, write] of Object.entries(WRITES)) {
    it(`is refused with a code or is there after a reload: ${name}`, async () => {
      const tools = [defineTool({ name: 'pay', execute: () => ({ list: listOf(999_995) }) })];
      const options = { chat, tools, storage: new DBOPFS({ backend: 'memory' }), chatFileName: 'a.jsonl' };
      const service = await ChatService.create(options);
      assert.match(await codeOf(write(service)), /^(resolved|AI_CHAT_LIMIT_EXCEEDED)$/);
      const reopened = await ChatService.create(options);
      assert.deepEqual([reopened.damage(), textsOf(reopened)], [[], textsOf(service)]);
    });
  }
});

describe("a service's file that another program has saved with spaces", () => {
  const bytesOf = async (storage) => (await storage.readFile('chats', 'a.jsonl')).text();

  async function respaced() {
    const [first, storage] = [new DBOPFS({ backend: 'memory' }), new DBOPFS({ backend: 'memory' })];
    const service = await serviceOn(first, 'a.jsonl');
    await say(service, 'One');
    await service.annotate(service.getSnapshot().messages[1].id, { vote: 1 });
    const rows = await first.get('chats', 'a.jsonl');
    const text = rows.map((row) => `${JSON.stringify(row, null, 1).replaceAll('\n', '')}\n`).join('');
    await storage.set('chats', 'a.jsonl', text);
    return { storage, text, messages: service.getSnapshot().messages };
  }

  it('reads as before, in the service and in the library', async () => {
    const { storage, messages } = await respaced();
    assert.deepEqual(messages[1].metadata, { vote: 1 });
    assert.deepEqual((await serviceOn(storage, 'a.jsonl')).getSnapshot().messages, messages);
    assert.deepEqual((await new ChatLibrary(storage).read('a.jsonl')).messages, messages);
  });

  it('is still refused by a session, which leaves it as it is', async () => {
    const { storage, text } = await respaced();
    for (const loadExisting of [true, false]) {
      const turn = sessionOn(storage, 'a.jsonl', { loadExisting }).then((session) => say(session, 'Two'));
      assert.deepEqual([await codeOf(turn), await bytesOf(storage)], ['AI_CHAT_WRONG_FORMAT', text]);
    }
  });
});
