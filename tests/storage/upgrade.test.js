// Folders that releases have written, and what a kill or a full disk does to their upgrade.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, it } from 'node:test';
import { fileSystem } from 'chatkeep/node';
import { goOn } from '../support/page/going-on.js';
import { mapBackend } from '../support/page/map-backend.js';
import { fromJson } from '../support/page/raw-store.js';
import { open, view } from '../support/page/used-store.js';
import { assertOpenedWhole, recordings } from '../support/released.js';
import { newFolder } from './support/folders.js';
import { sweep } from './support/sweep.js';

for (const { file, isSealed, text, seen } of recordings('folder')) {
  const { entries, objects } = fromJson(text);
  const goOnWith = (backend) => goOn((other) => open(other ?? backend, isSealed), objects);

  describe(`the store in ${file}`, () => {
    it('opens whole, goes on, and syncs what it had not sent', async () => {
      const folder = newFolder();
      for (const [path, bytes] of entries) {
        mkdirSync(bytes ? dirname(join(folder, path)) : join(folder, path), { recursive: true });
        if (bytes) writeFileSync(join(folder, path), bytes);
      }
      assertOpenedWhole(await goOnWith(fileSystem(folder)), seen);
    });

    for (const kills of [true, false]) {
      it(`loses nothing wherever its upgrade ${kills ? 'is killed' : 'fails'}`, async () => {
        const upgrade = (backend) => async () => (await open(backend, isSealed)).library.list();
        const check = async (backend) => assertOpenedWhole(await goOnWith(backend), seen);
        assert.ok((await sweep(mapBackend(new Map(entries)), kills, upgrade, check)) > 10);
      });
    }

    it('can be read and deleted from on a full disk', async () => {
      const backend = Object.assign(mapBackend(new Map(entries)), { isFull: true });
      for (let start = 0; start < 2; start += 1) assert.deepEqual(await view(await open(backend, isSealed)), seen);
      assertOpenedWhole(await goOnWith(backend.restarted()), seen);

      const { library } = await open(backend, isSealed);
      await library.delete('Trip.jsonl').catch((error) => assert.equal(error.name, 'QuotaExceededError'));
      assert.deepEqual(
        (await library.list()).map(({ title }) => title),
        ['Unsent title'],
      );
      assert.deepEqual(['lesund', 'Boots', 'mended'].flatMap(backend.mentions), []);
    });
  });
}
