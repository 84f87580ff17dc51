import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { DBOPFS } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import { mapBackend } from '../support/page/map-backend.js';
import { codeOf, contentsOf, newKey, say, serviceOn, sessionOn, textsOf } from '../support/page/stores.js';

const encryption = await newKey();
const open = (backend, given = encryption) => new DBOPFS({ backend, encryption: given }).readyPromise;
const largest = ({ entries }) => [...entries].filter(([, bytes]) => bytes).sort(([, a], [, b]) => b.length - a.length);

function changed(backend, path, change) {
  const copy = backend.restarted();
  copy.entries.set(path, Uint8Array.from(change(backend.entries.get(path).slice())));
  return copy;
}

const flipping = (at) => (bytes) => bytes.with(at, bytes.at(at) ^ 1);

/** A session of three turns of one size, with where each starts in its file. */
async function threeTurns() {
  const backend = mapBackend();
  const session = await sessionOn(await open(backend), 'a.jsonl');
  for (const text of ['One', 'Two', 'Six']) await say(session, text);
  const [[path, { length }]] = largest(backend);
  return { backend, path, turn: length / 3 };
}

describe('a sealed store', () => {
  it('takes a passphrase however its accents are spelled, and a wrong secret changes nothing', async () => {
    const backend = mapBackend();
    await (await open(backend, { passphrase: 'caf\u00e9' })).set('notes', 'a', 'text');
    const before = new Map(backend.entries);
    for (const wrong of [{ passphrase: 'cafe' }, encryption, null])
      assert.equal(await codeOf(open(backend, wrong)), 'APP_DATA_LOCKED');
    assert.deepEqual(backend.entries, before);
    assert.equal(await (await open(backend, { passphrase: 'cafe\u0301' })).get('notes', 'a'), 'text');
  });

  it('refuses an option that would not encrypt', async () => {
    const signing = await crypto.subtle.generateKey({ name: 'HMAC', hash: 'SHA-256' }, false, ['sign']);
    for (const bad of [{}, 'secret', { passphrase: '' }, { key: signing }, { ...encryption, passphrase: 'both' }]) {
      const backend = mapBackend();
      assert.deepEqual([await codeOf(open(backend, bad)), backend.entries.size], ['TypeError', 0]);
    }
  });

  it('rewrites only its key files for a new key', async () => {
    const { backend } = await threeTurns();
    const before = new Map(backend.entries);
    await (await open(backend)).changeKey(await newKey());
    assert.deepEqual(
      [...backend.entries]
        .filter(([path, bytes]) => bytes !== before.get(path))
        .map(([path]) => path.split('/').at(-1)),
      ['key-0', 'key-1', 'backup-key'],
    );
  });

  it('outlives damage to either copy of its key', async () => {
    const { backend } = await threeTurns();
    for (const name of ['key-0', 'key-1']) {
      assert.equal(
        textsOf(
          await sessionOn(await open(changed(backend, `default/.chatkeep.sealed/${name}`, flipping(40))), 'a.jsonl'),
        ).length,
        6,
      );
    }
  });

  it('reports any changed byte of a chat as damage, loses only that turn, and goes on', async () => {
    const { backend, path, turn } = await threeTurns();
    for (let at = 0; at < 3 * turn; at += at % turn < 20 ? 1 : 7) {
      const storage = await open(changed(backend, path, flipping(at)));
      const session = await sessionOn(storage, 'a.jsonl');
      await say(session, 'Next');
      const texts = [...['One', 'Two', 'Six'].toSpliced(Math.floor(at / turn), 1), 'Next'].flatMap((text) => [
        text,
        `re: ${text}`,
      ]);
      const reopened = await sessionOn(storage, 'a.jsonl');
      assert.deepEqual([textsOf(reopened), (await reopened.damage()).length], [texts, 1], `byte ${at}`);
    }
  });

  it('reads no piece in another place', async () => {
    const { backend, path, turn } = await threeTurns();
    const swapped = changed(backend, path, (bytes) => [
      ...bytes.subarray(turn, 2 * turn),
      ...bytes.subarray(0, turn),
      ...bytes.subarray(2 * turn),
    ]);
    const session = await sessionOn(await open(swapped), 'a.jsonl');
    assert.deepEqual([textsOf(session), (await session.damage()).length > 0], [['Six', 're: Six'], true]);

    const storage = await open(backend);
    for (const key of ['a', 'b']) await storage.set('notes', key, key.repeat(2000));
    const [[first], [, second]] = largest(backend);
    const moved = await open(changed(backend, first, () => second));
    assert.deepEqual((await Promise.all(['a', 'b'].map((key) => codeOf(moved.get('notes', key))))).sort(), [
      'APP_DATA_DAMAGED',
      'resolved',
    ]);
  });

  it('uses no nonce twice, also when a cut-off append is written again', async () => {
    const { backend, path, turn } = await threeTurns();
    const nonces = new Set();
    for (let round = 0; round < 3; round += 1) {
      const cut = changed(backend, path, (bytes) => bytes.subarray(0, 3 * turn - 5));
      const session = await sessionOn(await open(cut), 'a.jsonl');
      await say(session, 'Six');
      assert.deepEqual([textsOf(session).length, await session.damage()], [6, []]);
      for (const at of [0, 1, 2]) nonces.add(String(cut.entries.get(path).subarray(at * turn + 16, at * turn + 28)));
    }
    assert.equal(nonces.size, 2 + 3);
  });

  it('packs a chat of many small writes, and loses nothing wherever that is stopped', async () => {
    const start = mapBackend();
    const session = await sessionOn(await open(start), 'a.jsonl');
    for (let turn = 0; turn < 130; turn += 1) await say(session, 'One');
    const [[path, { length }]] = largest(start);
    for (let [step, isStruck] = [1, true]; isStruck; step += 1) {
      const backend = start.restarted();
      const storage = await open(backend);
      const live = await sessionOn(storage, 'a.jsonl');
      const struck = backend.planFault(step, true).then(() => true);
      await say(live, 'Two');
      isStruck = await Promise.race([struck, storage.hasKey('chats', 'a.jsonl').then(() => false)]);
      const reopened = await sessionOn(await open(backend.restarted()), 'a.jsonl');
      await say(reopened, 'Six');
      assert.deepEqual([textsOf(reopened).length, await reopened.damage()], [264, []]);
      if (!isStruck) assert.ok(step > 2 && backend.entries.get(path).length < length - 100 * 44);
    }
  });

  it('loses only the attachment that is damaged, which a backup leaves out and an older one mends', async (test) => {
    test.mock.method(console, 'error', () => undefined);
    const backend = mapBackend();
    const storage = await open(backend);
    await say(await serviceOn(storage, 'a.jsonl'), 'See', 'x'.repeat(5000), 'small');
    const [whole, backup] = [await contentsOf(storage), await new ChatLibrary(storage).export()];
    const damaged = await open(changed(backend, largest(backend)[0][0], flipping(100)));
    assert.equal(await codeOf(contentsOf(damaged)), 'APP_DATA_DAMAGED');
    const other = new DBOPFS({ backend: 'memory' });
    await new ChatLibrary(other).import(await new ChatLibrary(damaged).export({ encryption: null }));
    assert.deepEqual((await contentsOf(other))['a.jsonl'].files, [null, 'small']);
    await new ChatLibrary(damaged).import(backup);
    assert.deepEqual(await contentsOf(damaged), whole);
  });

  it('can be read and emptied when there is no room to finish sealing it', async () => {
    const plain = mapBackend();
    const storage = await open(plain, null);
    for (const name of ['a.jsonl', 'b.jsonl']) await say(await serviceOn(storage, name), 'One', `quokka ${name}`);
    const whole = await contentsOf(storage);

    for (let writes = 0; ; writes += 1) {
      const backend = plain.restarted();
      void backend.planFault(writes, false).then(() => (backend.isFull = true));
      // The start that begins the sealing reports the full disk. The store is still plain if no key was written.
      const sealed = await open(backend)
        .catch(() => open(backend))
        .catch(() => open(backend, null));
      if (!backend.isFull) return assert.ok(writes > 5);
      assert.deepEqual(await contentsOf(sealed), whole);
      await sealed.delete('chats', 'b.jsonl');
      backend.isFull = false;
      assert.deepEqual(await contentsOf(await open(backend.restarted())), { 'a.jsonl': whole['a.jsonl'] });
    }
  });

  it('can be deleted from with any amount of room that is too little to seal it', async (test) => {
    test.mock.method(console, 'error', () => {});
    const plain = mapBackend();
    const storage = await open(plain, null);
    await say(await serviceOn(storage, 'a.jsonl'), 'One', 'x'.repeat(9000));
    await say(await serviceOn(storage, 'b.jsonl'), 'Two');
    await new ChatLibrary(storage).update('a.jsonl', { metadata: { text: 'y'.repeat(1000) } });
    const sizeOf = ({ entries }) => [...entries.values()].reduce((sum, bytes) => sum + (bytes?.length ?? 0), 0);

    for (let room = 500; room < 6000; room += 500) {
      const backend = plain.restarted();
      const { write } = backend;
      backend.write = (path, at, bytes) => {
        const growth = at + bytes.length - (backend.entries.get(path)?.length ?? 0);
        backend.isFull = sizeOf(backend) + growth > sizeOf(plain) + room;
        return write.call(backend, path, at, bytes);
      };
      assert.equal(await codeOf(open(backend)), 'QuotaExceededError');
      const sealed = await open(backend);
      await sealed.delete('chats', 'b.jsonl');
      assert.deepEqual(Object.keys(await contentsOf(sealed)), ['a.jsonl'], `with ${room} bytes`);
    }
  });

  it('opens on a full disk with one copy of its key', async () => {
    const { backend } = await threeTurns();
    const full = Object.assign(backend.restarted(), { isFull: true });
    assert.ok(full.entries.delete([...full.entries.keys()].find((path) => path.endsWith('key-1'))));
    assert.equal((await contentsOf(await open(full)))['a.jsonl'].texts.length, 6);
  });

  it('takes no plain write from a tab that opened it before it was sealed', async () => {
    const backend = mapBackend();
    const session = await sessionOn(await open(backend, null), 'a.jsonl');
    await say(session, 'One');
    await open(backend);
    for (let tries = 0; tries < 2; tries += 1) assert.equal(await codeOf(say(session, 'quokka')), 'APP_DATA_LOCKED');
    assert.deepEqual(backend.mentions('quokka'), []);
  });

  it('does not look empty to such a tab, nor let it think that it deleted anything', async () => {
    const backend = mapBackend();
    const storage = await open(backend, null);
    const library = new ChatLibrary(storage);
    await say(await sessionOn(storage, 'a.jsonl'), 'One');
    await library.list();
    await open(backend);
    const uses = [
      () => library.list(),
      () => library.read('a.jsonl'),
      () => library.search('one'),
      () => library.export(),
      () => library.delete('a.jsonl'),
      () => storage.get('chats', 'a.jsonl'),
      () => storage.clear('chats'),
      () => storage.deleteTable('chats'),
      () => storage.clearAllStorage(),
    ];
    for (const use of uses) assert.equal(await codeOf(use()), 'APP_DATA_LOCKED', String(use));
  });
});
