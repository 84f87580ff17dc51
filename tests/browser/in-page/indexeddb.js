import { assert } from 'chai';
import { FILE_NAME, assertGoesOn, chatPath, openChat } from '../../support/page/chat.js';
import { rejection, rejects } from '../../support/page/failures.js';
import * as indexeddb from '../../support/page/indexeddb.js';
import { say } from '../../support/page/messages.js';
import * as opfs from '../../support/page/opfs.js';
import { newStorage } from '../../support/page/storage.js';
import { stub, stubClock } from '../../support/page/stubs.js';

/** Without a worker the store runs in the page, where the tests can watch it. */
const onIndexedDb = () => newStorage({ backend: 'indexeddb', workerUrl: '/no-such-worker.js' });

/** Calls `spy` with each of the method's calls, after making it. */
function watch(prototype, method, spy) {
  const original = prototype[method];
  stub(prototype, method, function (...args) {
    const result = original.apply(this, args);
    spy(this, result, ...args);
    return result;
  });
}

describe('the IndexedDB back end', () => {
  it('holds the same bytes as OPFS, and needs neither it nor a worker', async () => {
    stubClock(5000);
    async function talk(storage) {
      const { session } = await openChat({ storage });
      for (const text of ['Hi', '⛵'.repeat(20_000), 'Bye']) await session.send(say(text));
      return chatPath(storage.applicationId);
    }
    const expected = await opfs.readText(await talk(newStorage()));
    stub(navigator, 'storage', undefined);
    stub(globalThis, 'Worker', undefined);
    assert.equal(await indexeddb.readText(await talk(onIndexedDb())), expected);
  });

  it('writes with strict durability', async () => {
    const durabilities = new Set();
    watch(
      IDBDatabase.prototype,
      'transaction',
      (_, { mode, durability }) => mode === 'readwrite' && durabilities.add(durability),
    );
    await onIndexedDb().set('notes', 'a.txt', 'x');
    assert.deepEqual([...durabilities], ['strict']);
  });

  it('rewrites one page at most to append', async () => {
    const storage = onIndexedDb();
    await storage.set('notes', 'a.txt', 'x'.repeat(1_000_000));
    const pages = [];
    watch(IDBObjectStore.prototype, 'put', (store, request, value) => value instanceof Uint8Array && pages.push(value));
    await storage.set('notes', 'a.txt', 'y', true);
    assert.lengthOf(pages, 1);
  });

  it('reports a write that the browser aborts, and keeps the old value', async () => {
    const chat = await openChat({ storage: onIndexedDb() });
    await chat.session.send(say('Hi'));
    const before = await chat.storage.get('chats', FILE_NAME);
    let isBroken = true;
    watch(IDBObjectStore.prototype, 'put', ({ transaction }, request) =>
      request.addEventListener('success', () => isBroken && transaction.abort()),
    );
    assert.instanceOf(await rejection(chat.session.send(say('Lost'))), Error);
    isBroken = false;
    assert.deepEqual(await chat.storage.get('chats', FILE_NAME), before);
    await assertGoesOn(chat);
  });

  it('connects again after the browser closed its connection', async () => {
    const connections = new Set();
    watch(IDBDatabase.prototype, 'transaction', (database) => connections.add(database));
    const chat = await openChat({ storage: onIndexedDb() });
    await chat.session.send(say('Hi'));
    for (const database of connections) database.close();
    await assertGoesOn(chat);
  });

  it('does not block the deletion of its database', async () => {
    const storage = onIndexedDb();
    await storage.set('notes', 'a.txt', 'x');
    await new Promise((onsuccess, onblocked) =>
      Object.assign(indexedDB.deleteDatabase(`chatkeep/${storage.applicationId}`), { onsuccess, onblocked }),
    );
    assert.isNull(await storage.get('notes', 'a.txt'));
  });

  it('gives an error, not a shorter chat, if a page is missing', async () => {
    const storage = onIndexedDb();
    watch(
      IDBObjectStore.prototype,
      'put',
      (store, request, value, key) => key[0] === 1 && key[2] === 1 && store.delete(key),
    );
    await (await openChat({ storage })).session.send(say('x'.repeat(60_000)));
    assert.match((await rejection(openChat({ storage }))).message, /missing/);
  });

  it('fails where it is missing, and names the other back ends', async () => {
    stub(globalThis, 'indexedDB', undefined);
    assert.match(
      (await rejects(onIndexedDb().readyPromise, 'APP_DATA_STORAGE_UNAVAILABLE')).message,
      /IndexedDB.*'opfs'/,
    );
  });
});
