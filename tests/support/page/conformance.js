// What a store does on every back end, plain and sealed. It runs under mocha in a page, and under node:test.
import { assert } from 'chai';
import { DBOPFS } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import { chatGPTExport, codeOf, contentsOf, eventually, newKey, say, serviceOn, sessionOn, textsOf } from './stores.js';

const KEYS = [
  'bob',
  'Bob',
  'caf\u00e9',
  'cafe\u0301',
  'a/b',
  '..',
  'con.txt',
  'end.',
  ' ',
  '%%41',
  'x:*?"<>|',
  '\u{1f30a}',
  'k'.repeat(255),
  'K'.repeat(255),
  'long '.repeat(200),
];

/** Uses every feature, with `quokka` in each name and text. */
export async function useEveryFeature(storage) {
  const library = new ChatLibrary(storage);
  const [service, session] = [
    await serviceOn(storage, 'quokka-service.jsonl'),
    await sessionOn(storage, 'quokka-session.jsonl', { memory: true }),
  ];
  await say(service, 'A quokka', 'quokka file');
  await service.edit(service.getSnapshot().messages[0].id, 'Another quokka');
  await say(service, 'pay the quokka');
  await service.approve(service.pendingApprovals()[0].id);
  await say(session, 'My quokka');
  await session.settleMemory();
  await library.update('quokka-service.jsonl', { title: 'quokka title', metadata: { quokka: 'quokka' } });
  await library.fork('quokka-service.jsonl');
  await library.import(chatGPTExport('Imported quokka'));
  await storage.set('quokka-table', 'quokka/key.json', { quokka: 1 });
  assert.lengthOf(await library.list(), 4);
  assert.isAbove((await library.search('quokka')).length, 6);
  return library.export();
}

/** `newPlace()` gives the options for an empty store. `mentions(storage, options, text)` looks at its bytes and names. */
export function conformance({ describe, it }, title, { newPlace, mentions, isLasting = true }) {
  for (const isSealed of [false, true]) {
    async function newStore() {
      const options = { ...(await newPlace()), encryption: isSealed ? await newKey() : null };
      const storage = await new DBOPFS(options).readyPromise;
      return {
        options,
        storage,
        library: new ChatLibrary(storage),
        another: () => (isLasting ? new DBOPFS(options) : storage),
      };
    }

    describe(`a ${isSealed ? 'sealed' : 'plain'} store on ${title}`, () => {
      it('keeps every key apart, and lists it as it was given', async () => {
        const { storage, another } = await newStore();
        for (const key of KEYS) await storage.set('Notes', key, `old ${key}`);
        for (const key of KEYS) await storage.set('Notes', key, key);
        await storage.set('notes', 'bob', 'other table');
        assert.deepEqual(await another().getAll('Notes'), Object.fromEntries(KEYS.map((key) => [key, key])));
        assert.sameMembers(await another().getTableNames(true), ['Notes', 'notes']);
        for (const key of KEYS.slice(1)) await storage.delete('Notes', key);
        assert.deepEqual(await storage.getAllKeys('Notes'), ['bob']);
        await storage.deleteTable('Notes');
        assert.deepEqual(await storage.getAll(), { notes: { bob: 'other table' } });
      });

      it('stores empty, appended and large values byte for byte', async () => {
        const { storage, another } = await newStore();
        const bytes = Uint8Array.from({ length: 1_200_000 }, (_, at) => (at * 7919) % 251);
        await storage.writeFile('files', 'a', '');
        assert.equal((await storage.getFileMetadata('files', 'a')).size, 0);
        for (const [start, end] of [[0, 5], [5, 20_000], [20_000]])
          await storage.writeFile('files', 'a', bytes.subarray(start, end), true);
        const found = new Uint8Array(await (await another().readFile('files', 'a')).arrayBuffer());
        assert.isTrue(found.length === bytes.length && found.every((byte, at) => byte === bytes[at]));
      });

      it('gives two writers of one chat whole turns, and each sees the other', async () => {
        const { storage, another } = await newStore();
        for (const open of [sessionOn, serviceOn]) {
          const fronts = [await open(storage, open.name), await open(another(), open.name)];
          for (const round of [1, 2]) await Promise.all(fronts.map((front, at) => say(front, `${round}.${at}`)));
          await eventually(() => fronts.every((front) => textsOf(front).length === 8));
          const texts = textsOf(await open(another(), open.name));
          assert.deepEqual(
            texts,
            texts.filter((_, at) => at % 2 === 0).flatMap((text) => [text, `re: ${text}`]),
          );
          assert.deepEqual(fronts.map(textsOf), [texts, texts]);
        }
      });

      it('hides a turn that was cut short, and writes the next over it', async () => {
        const { storage, another } = await newStore();
        await say(await sessionOn(storage, 'a.jsonl'), 'One');
        await storage.set('chats', 'a.jsonl', ' \t \t{"role":"user","content":"Cut"}\n', true);
        await say(await sessionOn(another(), 'a.jsonl'), 'Two');
        assert.deepEqual(textsOf(await sessionOn(another(), 'a.jsonl')), ['One', 're: One', 'Two', 're: Two']);
      });

      it('serves every feature, and its backup restores into another', async () => {
        const [from, to] = [await newStore(), await newStore()];
        const backup = await useEveryFeature(from.storage);
        const chats = await contentsOf(from.another());
        assert.deepEqual(chats['quokka-service.jsonl'], {
          title: 'quokka title',
          texts: ['Another quokka', 're: Another quokka', 'pay the quokka', '', 'paid', 're: paid'],
          files: ['quokka file'],
        });
        assert.lengthOf((await to.library.import(backup, { encryption: from.options.encryption })).imported, 4);
        assert.deepEqual(await contentsOf(to.storage), chats);
        assert.deepEqual(await to.storage.getAll('memories'), await from.storage.getAll('memories'));
        if (!mentions) return;

        const digest = await crypto.subtle.digest('SHA-256', new TextEncoder().encode('quokka file'));
        const attachmentId = [...new Uint8Array(digest)].map((byte) => byte.toString(16).padStart(2, '0')).join('');
        for (const word of ['quokka', attachmentId, 'assistant', 'attachments', 'catalogue']) {
          assert.equal((await mentions(from.storage, from.options, word)).length > 0, !isSealed, word);
        }
        assert.equal((await backup.text()).includes('chats/1.jsonl'), !isSealed);
        for (const name of Object.keys(chats)) await from.library.delete(name);
        await from.storage.deleteTable('quokka-table');
        assert.deepEqual(await mentions(from.storage, from.options, 'quokka'), []);
      });

      if (!isLasting) return;

      it(
        isSealed
          ? 'opens only with its key, also after that is changed'
          : 'is sealed when it is first opened with a key',
        async () => {
          const { storage, options } = await newStore();
          await say(await serviceOn(storage, 'Quokka.jsonl'), 'quokka', 'quokka file');
          const [before, encryption] = [await contentsOf(storage), await newKey()];
          if (isSealed) await storage.changeKey(encryption);
          assert.deepEqual(await contentsOf(new DBOPFS({ ...options, encryption })), before);
          for (const wrong of [options.encryption, null, await newKey()]) {
            assert.equal(await codeOf(new DBOPFS({ ...options, encryption: wrong }).readyPromise), 'APP_DATA_LOCKED');
          }
          assert.deepEqual(await mentions(storage, options, 'uokka'), []);
          await DBOPFS.erase({ ...options, encryption: undefined });
          assert.deepEqual(await contentsOf(new DBOPFS({ ...options, encryption: null })), {});
        },
      );
    });
  }
}
