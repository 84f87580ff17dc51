// The secrets of a sealed store and of its backups, and what can be done without them.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { DBOPFS } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import { mapBackend } from '../support/page/map-backend.js';
import { codeOf, contentsOf, newKey, say, serviceOn } from '../support/page/stores.js';

const KEY = await newKey();
const open = (backend, encryption = KEY) => new DBOPFS({ backend, encryption }).readyPromise;

async function withAChat(encryption) {
  const backend = mapBackend();
  const storage = await open(backend, encryption);
  await say(await serviceOn(storage, 'a'), 'One');
  return { backend, storage, contents: await contentsOf(storage) };
}

describe('the secrets of a sealed store', () => {
  it('include the last recovery key, however it is typed, with which a new secret can be set', async () => {
    const [{ backend, storage, contents }, next] = [await withAChat(), await newKey()];
    const [first, second] = [await storage.createRecoveryKey(), await storage.createRecoveryKey()];
    assert.equal(await codeOf(open(backend.restarted(), { recoveryKey: first })), 'APP_DATA_LOCKED');
    await assert.rejects(open(backend.restarted(), { recoveryKey: second.slice(1) }), /this one has 31/);
    await (await open(backend, { recoveryKey: ` ${second.toLowerCase().replaceAll('-', ' ')}\n` })).changeKey(next);
    for (const secret of [next, { recoveryKey: second }])
      assert.deepEqual(await contentsOf(await open(backend.restarted(), secret)), contents);
    assert.equal(await codeOf(open(backend.restarted())), 'APP_DATA_LOCKED');
  });

  it('do not include a recovery key for a store that has none', async () => {
    const [recoveryKey, backend] = [await (await withAChat()).storage.createRecoveryKey(), mapBackend()];
    assert.equal(await codeOf(open(backend, { recoveryKey })), 'APP_DATA_LOCKED');
    await assert.rejects((await open(backend, null)).createRecoveryKey(), /encrypt/);
  });

  it('take every kind of space for one', async () => {
    const { backend, contents } = await withAChat({ passphrase: 'a\u3000b c' });
    assert.deepEqual(await contentsOf(await open(backend.restarted(), { passphrase: 'a b\u00a0c' })), contents);
  });

  it('are not in its backups, which the store still opens after a change of key', async () => {
    const [{ backend, storage, contents }, next] = [await withAChat(), await newKey()];
    const [library, keyFile] = [new ChatLibrary(storage), backend.entries.get('default/.chatkeep.sealed/key-0')];
    const backup = await library.export();
    assert.ok(!Buffer.from(await backup.arrayBuffer()).includes(keyFile.subarray(-40)));
    await storage.changeKey(next);
    const later = await library.export();
    await library.delete('a');
    await library.import(backup);
    assert.deepEqual(await contentsOf(storage), contents);
    const opens = ([blob, encryption]) =>
      codeOf(new ChatLibrary(new DBOPFS({ backend: 'memory' })).import(blob, { encryption }));
    const tries = [backup, later].flatMap((blob) => [KEY, next].map((secret) => opens([blob, secret])));
    assert.deepEqual(await Promise.all(tries), ['resolved', 'APP_DATA_LOCKED', 'APP_DATA_LOCKED', 'resolved']);
  });

  it('are needed to replace a value, whichever one file is removed to make way', async () => {
    const [plain, { backend, storage }] = [mapBackend(), await withAChat()];
    await (await open(plain, null)).set('settings', 'endpoint', 'planted');
    await storage.set('settings', 'endpoint', 'own');
    for (const [removed] of [...backend.entries].filter(([, bytes]) => bytes)) {
      const entries = new Map([...backend.entries, ...plain.entries]);
      entries.delete(removed);
      assert.notEqual(await (await open(mapBackend(entries))).get('settings', 'endpoint'), 'planted', removed);
    }
  });
});
