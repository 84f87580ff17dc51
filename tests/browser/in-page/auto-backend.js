import { assert } from 'chai';
import { FAILING_OPFS, REFUSING_OPFS, WITHOUT_OPFS, changedWorker } from '../../support/page/changed-worker.js';
import { assertGoesOn, openChat } from '../../support/page/chat.js';
import { rejects } from '../../support/page/failures.js';
import { notedBackend } from '../../support/page/indexeddb.js';
import { uniqueApplicationId } from '../../support/page/opfs.js';
import { newStorage } from '../../support/page/storage.js';
import { stub } from '../../support/page/stubs.js';

const UNAVAILABLE = 'APP_DATA_STORAGE_UNAVAILABLE';

const OPFS_FAULTS = { missing: WITHOUT_OPFS, refused: REFUSING_OPFS, 'there but fails in use': FAILING_OPFS };

describe("the back end 'auto'", () => {
  let applicationId;
  const open = (backend = 'auto', workerUrl) => newStorage({ applicationId, backend, workerUrl }).readyPromise;

  beforeEach(() => {
    applicationId = uniqueApplicationId();
  });

  it('is OPFS where that works, and its trial leaves no table', async () => {
    const storage = newStorage({ backend: 'auto' });
    assert.equal(storage.backend, 'auto');
    assert.deepEqual(await storage.getTableNames(true), []);
    assert.equal(storage.backend, 'opfs');
  });

  for (const [what, workerUrl] of Object.entries(OPFS_FAULTS)) {
    it(`is IndexedDB where OPFS is ${what}`, async () => {
      const storage = newStorage({ applicationId, backend: 'auto', workerUrl });
      const heard = [];
      storage.subscribeChanges(({ detail }) => heard.push(detail.action));
      await assertGoesOn(await openChat({ storage }));
      assert.deepEqual([storage.backend, heard], ['indexeddb', ['append']]);
      assert.equal(await (await open('indexeddb')).count('chats'), 1);
    });
  }

  for (const backend of ['opfs', 'indexeddb']) {
    it(`finds the data of an app that named ${backend} before`, async () => {
      await (await open(backend)).set('notes', 'a.txt', 'kept');
      const storage = await open();
      assert.deepEqual([storage.backend, await storage.get('notes', 'a.txt')], [backend, 'kept']);
    });
  }

  it('stays on IndexedDB when OPFS begins to work', async () => {
    await (await open('auto', REFUSING_OPFS)).set('notes', 'a.txt', 'kept');
    assert.equal(await (await open()).get('notes', 'a.txt'), 'kept');
  });

  for (const backend of ['auto', 'opfs']) {
    it(`fails, and shows no empty store, if OPFS is refused after '${backend}' stored data there`, async () => {
      await (await open(backend)).set('notes', 'a.txt', 'kept');
      // A store that names OPFS writes the note after its first write, in the background.
      while (!(await notedBackend(applicationId)));
      await rejects(open('auto', REFUSING_OPFS), UNAVAILABLE);
      await rejects(open('auto', '/no-such-worker.js'), UNAVAILABLE);
    });
  }

  it('fails if IndexedDB, which may have the data, is refused', async () => {
    await (await open('indexeddb')).set('notes', 'a.txt', 'kept');
    await rejects(
      open(
        'auto',
        changedWorker(() => (indexedDB.open = undefined)),
      ),
      UNAVAILABLE,
    );
  });

  it('is OPFS where there is no IndexedDB', async () => {
    const workerUrl = changedWorker(() => Object.defineProperty(globalThis, 'indexedDB', { value: undefined }));
    assert.equal((await open('auto', workerUrl)).backend, 'opfs');
  });

  it('is IndexedDB where no worker starts', async () => {
    assert.equal((await open('auto', '/no-such-worker.js')).backend, 'indexeddb');
  });

  it('is the same for stores that start together', async () => {
    const stores = await Promise.all([open(), open(), open()]);
    assert.deepEqual(
      stores.map(({ backend }) => backend),
      ['opfs', 'opfs', 'opfs'],
    );
  });
});

describe('persist() and estimate()', () => {
  const UNKNOWN = { usage: null, quota: null, persisted: false };

  for (const backend of ['opfs', 'indexeddb']) {
    it(`count what is stored on ${backend}`, async () => {
      const storage = await newStorage({ backend }).readyPromise;
      const before = await storage.estimate();
      await storage.writeFile(
        'notes',
        'a.bin',
        new Blob(Array.from({ length: 32 }, () => crypto.getRandomValues(new Uint8Array(65_536)))),
      );
      const { usage, quota } = await storage.estimate();
      assert.isAbove(usage - before.usage, 1_000_000);
      assert.isAbove(quota, usage);
    });
  }

  for (const answer of [true, false]) {
    it(`pass on the browser's answer, ${answer}`, async () => {
      for (const method of ['persist', 'persisted']) stub(navigator.storage, method, async () => answer);
      assert.strictEqual(await newStorage().persist(), answer);
      assert.strictEqual((await newStorage().estimate()).persisted, answer);
    });
  }

  it('claim nothing where the browser has neither', async () => {
    stub(navigator, 'storage', undefined);
    const storage = newStorage({ backend: 'indexeddb' });
    assert.deepEqual([await storage.persist(), await storage.estimate()], [false, UNKNOWN]);
  });

  it('claim nothing for memory', async () => {
    stub(navigator.storage, 'persist', async () => true);
    const storage = newStorage({ backend: 'memory' });
    assert.deepEqual([await storage.persist(), await storage.estimate()], [false, UNKNOWN]);
  });
});
