import { assert } from 'chai';
import { FILE_NAME, openChat } from '../../support/page/chat.js';
import { say } from '../../support/page/messages.js';
import { BACKENDS, newStorage } from '../../support/page/storage.js';

for (const backend of BACKENDS) {
  describe(`changes to a DBOPFS on ${backend}`, () => {
    let storage;

    function listen(options) {
      const heard = [];
      const unsubscribe = storage.subscribeChanges(({ detail }) => heard.push(detail), options);
      return { heard, unsubscribe, summary: () => heard.map(({ action, fileName }) => `${action} ${fileName}`) };
    }

    beforeEach(() => {
      storage = newStorage({ backend });
    });

    it('name their table, key and action', async () => {
      const { heard } = listen();
      await storage.set('memories', 'a/b.json', { n: 1 });
      await storage.set('memories', 'a/b.json', ' ', true);
      await storage.get('memories', 'a/b.json');
      await storage.delete('memories', 'a/b.json');
      await storage.deleteTable('memories');
      assert.deepEqual(
        heard.map(({ action }) => action),
        ['write', 'append', 'delete', 'table-delete'],
      );
      for (const detail of heard) assert.include(detail, { tableName: 'memories', remote: false });
      for (const detail of heard.slice(0, 3)) assert.equal(detail.fileName, 'a/b.json');
    });

    it('include files and turns', async () => {
      const { summary } = listen();
      await storage.writeFile('notes', 'a.bin', new Uint8Array(1));
      await (await openChat({ storage })).session.send(say('Hi'));
      assert.deepEqual(summary(), ['write a.bin', `append ${FILE_NAME}`]);
    });

    it('include the deletion of a missing chat, which may be in its first turn, but of no other missing key', async () => {
      const { summary } = listen();
      await storage.delete('notes', 'missing.txt');
      await storage.delete('chats', 'missing.jsonl');
      assert.deepEqual(summary(), ['delete missing.jsonl']);
    });

    it('leave out a write that failed', async () => {
      const { summary } = listen();
      const outcomes = await storage.setMany('notes', { 'a.json': 1, 'b.json': 2n });
      assert.deepEqual(
        outcomes.map(({ status }) => status),
        ['fulfilled', 'rejected'],
      );
      assert.deepEqual(summary(), ['write a.json']);
    });

    it('stop after unsubscribing, an abort or once', async () => {
      const controller = new AbortController();
      const listeners = [listen(), listen({ signal: controller.signal }), listen({ once: true })];
      const neverOn = listen({ signal: AbortSignal.abort() });
      await storage.set('notes', 'a.txt', 'x');
      listeners[0].unsubscribe();
      controller.abort();
      await storage.set('notes', 'b.txt', 'x');
      for (const { summary } of listeners) assert.deepEqual(summary(), ['write a.txt']);
      assert.isEmpty(neverOn.heard);
    });

    it('can be read back from inside the listener', async () => {
      const read = new Promise((resolve) => {
        storage.subscribeChanges(({ detail }) => resolve(storage.get(detail.tableName, detail.fileName)));
      });
      await storage.set('notes', 'a.txt', 'new');
      assert.equal(await read, 'new');
    });
  });
}

describe('changes on OPFS', () => {
  it('leave out a write that the file system refused', async () => {
    const storage = newStorage();
    await (await storage.getTableHandle('notes')).getDirectoryHandle('b.json', { create: true });
    const heard = [];
    storage.subscribeChanges(({ detail }) => heard.push(detail.fileName));
    const outcomes = await storage.setMany('notes', { 'a.json': 1, 'b.json': 2 });
    assert.deepEqual(
      outcomes.map(({ status }) => status),
      ['fulfilled', 'rejected'],
    );
    assert.deepEqual(heard, ['a.json']);
  });
});
