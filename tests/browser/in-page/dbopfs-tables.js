import { assert } from 'chai';
import { rejects, throws } from '../../support/page/failures.js';
import { directoryAt, readText, writeText } from '../../support/page/opfs.js';
import { BACKENDS, newStorage } from '../../support/page/storage.js';

for (const backend of BACKENDS) {
  describe(`tables in a DBOPFS on ${backend}`, () => {
    let storage;

    async function fill() {
      await storage.setMany('notes', { 'tide.json': { n: 1 }, 'wind.txt': 'calm', 'old/tide.json': 2 });
      await storage.set('logs', 'a.jsonl', 1);
    }
    const notes = { 'tide.json': { n: 1 }, 'wind.txt': 'calm', 'old/tide.json': 2 };

    beforeEach(() => {
      storage = newStorage({ backend });
    });

    it('are none at start-up', async () => {
      await storage.readyPromise;
      assert.deepEqual(await storage.getTableNames(), []);
      assert.deepEqual(await storage.getTableNames(true), []);
    });

    it('have memories in the directory memory', async () => {
      await storage.set('memories', 'a.json', 1);
      assert.equal(await storage.get('memory', 'a.json'), 1);
      assert.deepEqual(await storage.getTableNames(), ['memories']);
      assert.deepEqual(await storage.getTableNames(true), ['memory']);
    });

    it('are listed without internal records', async () => {
      await fill();
      assert.sameMembers(await storage.getTableNames(), ['notes', 'logs']);
      assert.sameMembers(await storage.getTableNames(true), ['notes', 'logs']);
    });

    it('are listed, counted and searched by key', async () => {
      await fill();
      assert.sameMembers(await storage.getAllKeys('notes'), Object.keys(notes));
      assert.equal(await storage.count('notes'), 3);
      assert.isTrue(await storage.hasKey('notes', 'old/tide.json'));
      assert.isFalse(await storage.hasKey('logs', 'tide.json'));
      assert.deepEqual(await storage.filterKeyIncludes('notes', 'tide'), { 'tide.json': { n: 1 }, 'old/tide.json': 2 });
    });

    it('are read one at a time, or all together', async () => {
      await fill();
      assert.deepEqual(await storage.getAll('notes'), notes);
      assert.deepEqual(await storage.getAll(), { notes, logs: { 'a.jsonl': [1] } });
    });

    it('are empty before their first use', async () => {
      assert.deepEqual(await storage.getAllKeys('notes'), []);
      assert.deepEqual(await storage.getAll('notes'), {});
      assert.equal(await storage.count('notes'), 0);
    });

    it('are emptied by clear', async () => {
      await fill();
      assert.isUndefined(await storage.clear('notes'));
      assert.deepEqual(await storage.getAll(), { notes: {}, logs: { 'a.jsonl': [1] } });
    });

    it('are removed by deleteTable, even if missing, and can be used again', async () => {
      await fill();
      assert.isTrue(await storage.deleteTable('notes'));
      assert.isTrue(await storage.deleteTable('nowhere'));
      assert.deepEqual(await storage.getTableNames(), ['logs']);
      assert.deepEqual(await storage.getTableNames(true), ['logs']);
      await storage.set('notes', 'new.txt', 'x');
      assert.deepEqual(await storage.getAllKeys('notes'), ['new.txt']);
    });

    it('are all removed by clearAllStorage, for this app only', async () => {
      const other = newStorage({ backend });
      await other.set('notes', 'a.txt', 'kept');
      await fill();
      assert.strictEqual(await storage.clearAllStorage(), storage);
      assert.deepEqual(await storage.getTableNames(true), []);
      assert.equal(await other.get('notes', 'a.txt'), 'kept');
      assert.equal(await storage.set('notes', 'a.txt', 'again'), 'again');
    });

    it('are removed by removeEmptyTable only when empty', async () => {
      const outcome = (status, tableName, directoryName = tableName) => ({
        status,
        removed: status === 'removed',
        tableName,
        directoryName,
      });
      await storage.set('memories', 'a/b', 'x');
      assert.deepEqual(await storage.removeEmptyTable('memories'), outcome('not-empty', 'memories', 'memory'));
      assert.equal(await storage.get('memories', 'a/b'), 'x');
      await storage.delete('memories', 'a/b');
      assert.deepEqual(await storage.removeEmptyTable('memories'), outcome('removed', 'memories', 'memory'));
      assert.deepEqual(await storage.removeEmptyTable('nowhere'), outcome('absent', 'nowhere'));
      assert.deepEqual(await storage.getTableNames(true), []);
    });

    it('need a name that every engine accepts', async () => {
      for (const table of ['', '.', '..', 'a/b', 'a\\b', 'a\0b', 'x'.repeat(900), '.chatkeep', 7]) {
        await rejects(storage.set(table, 'a.txt', 'x'), TypeError);
        await rejects(storage.deleteTable(table), TypeError);
      }
    });
  });
}

describe('the layout on OPFS', () => {
  it('is apps/<appId>/<table>/<key>, with the key verbatim', async () => {
    const storage = newStorage();
    await storage.set('notes', 'Ω tide', 'low');
    assert.equal(await readText(`apps/${storage.applicationId}/notes/Ω tide`), 'low');
  });

  it('is never read stale', async () => {
    const storage = newStorage();
    await storage.set('notes', 'a.json', 1);
    await storage.get('notes', 'a.json');
    await writeText(`apps/${storage.applicationId}/notes/a.json`, '2');
    assert.equal(await storage.get('notes', 'a.json'), 2);
  });

  it('gives one handle for memories and memory', async () => {
    const storage = newStorage();
    const handle = await storage.getTableHandle('memories');
    assert.isTrue(await handle.isSameEntry(await storage.getTableHandle('memory')));
    assert.isTrue(await handle.isSameEntry(await directoryAt(`apps/${storage.applicationId}/memory`)));
    assert.deepEqual(await storage.getTableNames(), ['memories']);
  });

  it('shows tables that another instance made, when asked to discover', async () => {
    const first = newStorage();
    await first.set('notes', 'a.txt', 'x');
    const second = newStorage({ applicationId: first.applicationId });
    assert.deepEqual(await second.getTableNames(), []);
    assert.deepEqual(await second.getTableNames(true), ['notes']);
  });
});

describe('back ends', () => {
  it('give each memory instance a store of its own', async () => {
    const options = { backend: 'memory', applicationId: 'shared' };
    await newStorage(options).set('notes', 'a.txt', 'x');
    assert.isNull(await newStorage(options).get('notes', 'a.txt'));
  });

  it('must be known', () => {
    throws(() => newStorage({ backend: 'floppy' }), TypeError);
  });
});
