import { assert } from 'chai';
import { rejection, rejects } from '../../support/page/failures.js';
import { BACKENDS, newStorage } from '../../support/page/storage.js';

const statuses = (outcomes) => outcomes.map((outcome) => outcome.status);

for (const backend of BACKENDS) {
  describe(`values in a DBOPFS on ${backend}`, () => {
    let storage;
    const textOf = async (key) => (await storage.readFile('notes', key)).text();

    beforeEach(() => {
      storage = newStorage({ backend });
    });

    it('can be used once readyPromise resolves', async () => {
      await storage.readyPromise;
      assert.include(storage, { ready: true, backend, storagePath: `apps/${storage.applicationId}` });
    });

    const cases = {
      'an object as JSON': ['a.json', { n: 1 }, '{"n":1}', { n: 1 }],
      'a string raw, parsed under .json': ['a.json', ' [1] ', ' [1] ', [1]],
      'invalid JSON as a string': ['a.json', '{oops', '{oops', '{oops'],
      'lines as an array': [
        'a.jsonl',
        '1\n\n \r\n{oops\n{"n":2}\r\n',
        '1\n\n \r\n{oops\n{"n":2}\r\n',
        [1, '{oops', { n: 2 }],
      ],
      'one object under .ndjson as an array': ['a.ndjson', { n: 1 }, '{"n":1}', [{ n: 1 }]],
      'an upper-case extension alike': ['a.JSON', [1], '[1]', [1]],
      'a mixed-case extension alike': ['a.JsonL', 1, '1', [1]],
      'any other extension as text': ['a.txt', { n: 1 }, '{"n":1}', '{"n":1}'],
      'a key named json as text': ['json', '1', '1', '1'],
      'an empty string': ['a.txt', '', '', ''],
    };
    for (const [what, [key, value, text, parsed]] of Object.entries(cases)) {
      it(`sets and gets ${what}`, async () => {
        assert.deepEqual(await storage.set('notes', key, value), parsed);
        assert.deepEqual(await storage.get('notes', key), parsed);
        assert.deepEqual(await storage.get('notes', key, true), parsed);
        assert.equal(await textOf(key), text);
      });
    }

    it('gets null for a missing key', async () => {
      assert.isNull(await storage.get('notes', 'a.json'));
      assert.isFalse(await storage.hasKey('notes', 'a.json'));
    });

    it('gets a fresh copy each time', async () => {
      (await storage.set('notes', 'a.json', { n: 1 })).n = 2;
      (await storage.get('notes', 'a.json')).n = 3;
      assert.deepEqual(await storage.get('notes', 'a.json'), { n: 1 });
    });

    it('appends exactly what it is given, and resolves true', async () => {
      assert.isTrue(await storage.set('notes', 'a.txt', 'one', true));
      assert.isTrue(await storage.set('notes', 'a.txt', { n: 2 }, true));
      assert.equal(await textOf('a.txt'), 'one{"n":2}');
    });

    it('applies the writes to a key in the order of their calls', async () => {
      await Promise.all([
        storage.set('notes', 'a.txt', 'a long first value'),
        storage.delete('notes', 'a.txt'),
        storage.set('notes', 'a.txt', '0'),
        ...[1, 2, 3, 4, 5].map((digit) => storage.set('notes', 'a.txt', digit, true)),
      ]);
      assert.equal(await storage.get('notes', 'a.txt'), '012345');
    });

    it('keeps the old value when the new one has no JSON', async () => {
      await storage.set('notes', 'a.json', 1);
      assert.instanceOf(await rejection(storage.set('notes', 'a.json', { n: 1n })), TypeError);
      assert.equal(await storage.get('notes', 'a.json'), 1);
    });

    it('deletes, and resolves true even for a missing key', async () => {
      await storage.set('notes', 'a.json', 1);
      assert.isTrue(await storage.delete('notes', 'a.json'));
      assert.isNull(await storage.get('notes', 'a.json'));
      assert.isTrue(await storage.delete('notes', 'a.json'));
      assert.isTrue(await storage.delete('nowhere', 'a.json'));
    });

    it('settles each key of setMany, getMany and deleteMany on its own', async () => {
      const fulfilled = (...values) => values.map((value) => ({ status: 'fulfilled', value }));
      assert.deepEqual(await storage.setMany('notes', { 'a.json': 1, 'b.json': 2 }), fulfilled(1, 2));
      assert.deepEqual(await storage.getMany('notes', ['b.json', 'c.json', 'a.json']), fulfilled(2, null, 1));
      assert.deepEqual(statuses(await storage.getMany('notes', ['', 'a.json'])), ['rejected', 'fulfilled']);
      assert.deepEqual(await storage.deleteMany('notes', ['a.json', 'c.json']), fulfilled(true, true));
      assert.deepEqual(await storage.getAllKeys('notes'), ['b.json']);
    });

    it('writes and appends bytes of any kind, and reads them as a File', async () => {
      assert.isTrue(await storage.writeFile('notes', 'a.bin', new Uint8Array([9, 0, 255, 9]).subarray(1, 3)));
      for (const data of [new Uint8Array([128]).buffer, new Blob(['A']), 'B']) {
        assert.isTrue(await storage.writeFile('notes', 'a.bin', data, true));
      }
      const file = await storage.readFile('notes', 'a.bin');
      assert.instanceOf(file, File);
      assert.equal(file.name, 'a.bin');
      assert.deepEqual([...new Uint8Array(await file.arrayBuffer())], [0, 255, 128, 65, 66]);
    });

    it('describes a file', async () => {
      await storage.set('notes', 'a.txt', '⛵');
      const metadata = await storage.getFileMetadata('notes', 'a.txt');
      assert.hasAllKeys(metadata, ['lastModified', 'size', 'type']);
      assert.equal(metadata.size, 3);
      assert.isAbove(metadata.lastModified, 0);
      assert.isString(metadata.type);
    });

    it('keeps awkward keys apart, and lists them under their own names', async () => {
      const long = 'x'.repeat(900);
      const keys = [
        'a/b',
        'a\\b',
        'a%2Fb',
        'a_b',
        '.',
        '..',
        '../up',
        'a\0b',
        'a\0c',
        'a',
        `${long}1`,
        `${long}2`,
        '⛵'.repeat(100),
        '.chatkeep',
        '__proto__',
      ];
      for (const key of keys) await storage.set('notes', key, `of ${key}`);
      assert.sameMembers(await storage.getAllKeys('notes'), keys);
      assert.equal(await storage.count('notes'), keys.length);
      assert.sameDeepMembers(
        Object.entries(await storage.getAll('notes')),
        keys.map((key) => [key, `of ${key}`]),
      );
      await storage.deleteMany('notes', keys);
      assert.deepEqual(await storage.getAllKeys('notes'), []);
    });

    it('rejects a key that is empty or no string', async () => {
      for (const key of ['', undefined, {}]) {
        await rejects(storage.set('notes', key, 'x'), TypeError);
        await rejects(storage.get('notes', key), TypeError);
      }
    });
  });
}
