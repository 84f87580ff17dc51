import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describe, it } from 'node:test';
import { ChatService, DBOPFS } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import { mapBackend } from '../support/page/map-backend.js';
import { RELEASED_CHATS } from '../support/page/released-store.js';
import {
  chatGPTExport,
  codeOf,
  contentsOf,
  eventually,
  newKey,
  say,
  serviceOn,
  sessionOn,
  textsOf,
} from '../support/page/stores.js';

function newStore(encryption) {
  const backend = mapBackend();
  const storage = new DBOPFS({ backend, encryption });
  return { backend, storage, library: new ChatLibrary(storage) };
}

describe('restoring a backup', () => {
  it('takes one of version 0.1', async () => {
    const { storage, library } = newStore();
    await library.import(new Blob([readFileSync(new URL('../fixtures/released/backup-1.zip', import.meta.url))]));
    const chats = await contentsOf(storage);
    // The call that waited for approval is the original's to run.
    assert.match(chats['Caf\u00e9.jsonl'].texts.pop(), /another copy of the chat/);
    assert.deepEqual(chats, RELEASED_CHATS);
  });

  it('ends at an abort while it waits for a turn of that chat', async () => {
    const { storage, library } = newStore();
    await say(await serviceOn(storage, 'a.jsonl'), 'One');
    const [backup, stop] = [await library.export(), new AbortController()];
    const busy = await ChatService.create({ chat: () => new Promise(() => {}), storage, chatFileName: 'a.jsonl' });
    const sent = busy.send({ text: 'Two' });
    await eventually(() => busy.getSnapshot().messages.length === 3);
    const importing = library.import(backup, { signal: stop.signal });
    setTimeout(() => stop.abort(), 200);
    assert.equal(await codeOf(importing), 'AI_CHAT_ABORTED');
    busy.interrupt();
    await sent;
  });

  it('shows a branch whose calls were left open as a reload would', async () => {
    const [from, to] = [newStore(), newStore()];
    const service = await serviceOn(from.storage, 'a.jsonl');
    await say(service, 'pay');
    const [question] = service.getSnapshot().messages;
    await service.edit(question.id, 'Hello');
    await to.library.import(await from.library.export());
    const restored = await serviceOn(to.storage, 'a.jsonl');
    await restored.switchBranch(question.id);
    assert.deepEqual(textsOf(restored), ['pay', '', 'unknown']);
  });

  it('never runs its calls, in another store or after a delete in its own', async () => {
    const [from, to, runs] = [newStore(), newStore(), []];
    const service = await serviceOn(from.storage, 'a.jsonl', runs);
    await say(service, 'pay');
    const backup = await from.library.export();
    await service.approve(service.pendingApprovals()[0].id);
    await from.library.delete('a.jsonl');
    for (const { storage, library } of [from, to]) {
      await library.import(backup);
      const restored = await serviceOn(storage, 'a.jsonl', runs);
      assert.deepEqual(restored.pendingApprovals(), []);
      await say(restored, 'Hello');
      assert.deepEqual(textsOf(restored), ['pay', '', 'unknown', 'Hello', 're: Hello']);
    }
    assert.equal(runs.length, 1);
  });

  for (const open of [serviceOn, sessionOn]) {
    it(`joins each newer one with the chat, in any order (${open.name})`, async () => {
      const [from, backups] = [newStore(), []];
      const front = await open(from.storage, 'a.jsonl');
      for (const text of ['One', 'Two', 'Three']) {
        await say(front, text);
        await from.library.setTitle('a.jsonl', `After ${text}`);
        backups.push(await from.library.export());
      }
      for (const order of [backups, backups.toReversed()]) {
        const to = newStore();
        for (const backup of order) await to.library.import(backup);
        assert.deepEqual(await contentsOf(to.storage), await contentsOf(from.storage));
      }
    });
  }

  it('joins one export that was imported on two devices, and the turns that each added', async () => {
    const stores = [newStore(), newStore()];
    let name;
    for (const [at, { storage, library }] of stores.entries()) {
      [name] = (await library.import(chatGPTExport('Shared'))).imported;
      await say(await serviceOn(storage, name), `Device ${at}`);
    }
    await stores[0].library.import(await stores[1].library.export());
    assert.equal((await stores[0].library.list()).length, 1);
    const service = await serviceOn(stores[0].storage, name);
    assert.deepEqual([textsOf(service).length, service.branches(service.getSnapshot().messages[2].id).length], [4, 2]);
  });

  it('repairs a missing attachment', async () => {
    const { backend, storage, library } = newStore();
    await say(await serviceOn(storage, 'a.jsonl'), 'See', 'the file');
    const backup = await library.export();
    backend.entries.delete(backend.mentions('the file')[0]);
    assert.deepEqual((await contentsOf(storage))['a.jsonl'].files, [null]);
    assert.deepEqual((await library.import(backup)).imported, ['a.jsonl']);
    assert.deepEqual((await contentsOf(storage))['a.jsonl'].files, ['the file']);
  });

  it('has no limit on the size of the whole', async () => {
    const from = newStore();
    for (let at = 0; at < 9; at += 1) await say(await sessionOn(from.storage, `${at}.jsonl`), 'One');
    // Its directory says that each chat has 500 MiB, so each is tried and found damaged.
    const zip = Buffer.from(await (await from.library.export()).arrayBuffer());
    for (let [at, left] = [0, 9]; left > 0; left -= 1)
      zip.writeUInt32LE(500 << 20, (at = zip.indexOf('PK\x01\x02', at + 1)) + 24);
    assert.equal((await newStore().library.import(new Blob([zip]))).skipped.length, 9);
  });
});

describe('an export', () => {
  async function withChats(count) {
    const store = newStore();
    for (let at = 0; at < count; at += 1)
      await say(await serviceOn(store.storage, `${at}.jsonl`), `Chat ${at}`, `File ${at}`);
    return store;
  }

  it('reports its progress, and stops at its signal', async () => {
    const [{ library }, reports, controller] = [await withChats(2), [], new AbortController()];
    await library.export({ onProgress: (report) => reports.push(report) });
    assert.deepEqual(
      reports,
      [0, 1, 2].map((loaded) => ({ loaded, total: 2 })),
    );
    assert.equal(
      await codeOf(
        library.export({ signal: controller.signal, onProgress: ({ loaded }) => loaded && controller.abort() }),
      ),
      'AI_CHAT_ABORTED',
    );
    assert.equal(await codeOf(library.export({ names: ['missing.jsonl'] })), 'NotFoundError');
  });

  it('leaves out a chat that is deleted meanwhile', async () => {
    const [{ storage, library }, to] = [await withChats(3), newStore()];
    const names = ['0.jsonl', '1.jsonl', '2.jsonl'];
    await to.library.import(
      await library.export({ names, onProgress: ({ loaded }) => loaded || storage.delete('chats', '2.jsonl') }),
    );
    assert.deepEqual(await contentsOf(to.storage), await contentsOf(storage));
    assert.equal((await library.list()).length, 2);
  });

  it('lists files in proportion to its chats', async () => {
    async function entriesListed(count) {
      const { backend, library } = await withChats(count);
      const { list } = backend;
      let listed = 0;
      backend.list = (path) => list(path).then((entries) => ((listed += entries?.length ?? 0), entries));
      await library.export();
      return listed;
    }
    assert.ok((await entriesListed(30)) <= 12 * (await entriesListed(3)));
  });
});

describe('a sealed backup', () => {
  it('opens in its own store, and elsewhere only with its secret', async () => {
    const [key, other] = [await newKey(), await newKey()];
    const from = newStore(key);
    await say(await serviceOn(from.storage, 'a.jsonl'), 'One', 'the file');
    const [whole, own, given] = [
      await contentsOf(from.storage),
      await from.library.export(),
      await from.library.export({ encryption: other }),
    ];
    for (const [backup, right, wrong] of [
      [own, key, other],
      [given, other, key],
    ]) {
      const to = newStore();
      for (const encryption of [undefined, wrong])
        assert.equal(await codeOf(to.library.import(backup, { encryption })), 'APP_DATA_LOCKED');
      await to.library.import(backup, { encryption: right });
      assert.deepEqual(await contentsOf(to.storage), whole);
    }
    await from.storage.changeKey(other);
    await from.library.delete('a.jsonl');
    await from.library.import(own);
    assert.deepEqual(await contentsOf(from.storage), whole);
  });

  it('loses to a changed byte only the chats in that piece, and is refused if it is cut off', async () => {
    const [from, to, encryption] = [newStore(), newStore(), await newKey()];
    for (const name of ['a', 'b', 'c'])
      await from.storage.set('chats', name, { role: 'user', content: randomBytes(400_000).toString('hex') });
    const bytes = new Uint8Array(
      await (await from.library.export({ names: ['a', 'b', 'c'], encryption })).arrayBuffer(),
    );
    const { imported, skipped } = await to.library.import(new Blob([bytes.with(1000, bytes[1000] ^ 1)]), {
      encryption,
    });
    assert.deepEqual([imported, skipped.length], [['b', 'c'], 1]);
    assert.equal(
      await codeOf(to.library.import(new Blob([bytes.subarray(0, -1)]), { encryption })),
      'AI_CHAT_WRONG_FORMAT',
    );
  });
});
