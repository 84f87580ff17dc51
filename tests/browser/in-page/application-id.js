import { assert } from 'chai';
import { DBOPFS } from 'chatkeep';
import { rejects } from '../../support/page/failures.js';
import { afterThisTest, stub } from '../../support/page/stubs.js';

const SOURCES = {
  'Arcane.app.current()'(id) {
    stub(globalThis, 'Arcane', { app: { current: async () => ({ id }) } });
  },
  'the option': (applicationId) => ({ applicationId }),
  'the meta element'(content) {
    const meta = Object.assign(document.createElement('meta'), { name: 'arcane-app-id', content });
    document.head.append(meta);
    afterThisTest(() => meta.remove());
  },
  'the html attribute'(id) {
    const { dataset } = document.documentElement;
    dataset.arcaneAppId = id;
    afterThisTest(() => delete dataset.arcaneAppId);
  },
};

/** Opens a store after declaring each `[source, id]`. */
async function openWith(...declarations) {
  const storage = new DBOPFS(Object.assign({}, ...declarations.map(([source, id]) => SOURCES[source](id))));
  await storage.readyPromise;
  return storage;
}

describe('the application id', () => {
  const sources = Object.keys(SOURCES);

  it('is "default" with no source', async () => {
    assert.include(await openWith(), { applicationId: 'default', storagePath: 'apps/default' });
  });

  it('may come from all sources when they agree', async () => {
    assert.equal((await openWith(...sources.map((source) => [source, 'notes']))).applicationId, 'notes');
  });

  for (const [index, source] of sources.entries()) {
    it(`comes from ${source}`, async () => {
      assert.include(await openWith([source, 'notes-2']), { applicationId: 'notes-2', storagePath: 'apps/notes-2' });
    });

    it(`must be valid in ${source}`, async () => {
      await rejects(openWith([source, '../other']), 'APP_DATA_SCOPE_INVALID');
    });

    for (const other of sources.slice(index + 1)) {
      it(`must be the same in ${source} and ${other}`, async () => {
        await rejects(openWith([source, 'notes'], [other, 'diary']), 'APP_DATA_SCOPE_MISMATCH');
      });
    }
  }

  it('has at most 64 characters', async () => {
    assert.lengthOf((await openWith(['the option', 'a'.repeat(64)])).applicationId, 64);
    await rejects(openWith(['the option', 'a'.repeat(65)]), 'APP_DATA_SCOPE_INVALID');
  });

  for (const id of ['', 'Notes', '2notes', '-notes', 'notes-', 'my--notes', 'my_notes', 'notes\n', 'nötes', 7]) {
    it(`cannot be ${JSON.stringify(id)}`, async () => {
      await rejects(openWith(['the option', id]), 'APP_DATA_SCOPE_INVALID');
    });
  }
});
