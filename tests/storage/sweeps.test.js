// Stops each operation at every one of its changes to the disk, by a kill and by a failure.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import { DBOPFS } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import { mapBackend } from '../support/page/map-backend.js';
import {
  chatGPTExport,
  contentsOf,
  newKey,
  say,
  serviceOn,
  sessionOn,
  textFile,
  textsOf,
} from '../support/page/stores.js';
import { sweep } from './support/sweep.js';

const KEY = await newKey();

async function filled(encryption) {
  const backend = mapBackend();
  const storage = new DBOPFS({ backend, encryption });
  const [service, session] = [
    await serviceOn(storage, 'a.jsonl'),
    await sessionOn(storage, 'b.jsonl', { memory: true }),
  ];
  await say(service, 'private regret', 'private regretted file');
  await say(service, 'private one', 'private file');
  await say(session, 'private two');
  await session.settleMemory();
  await new ChatLibrary(storage).setTitle('a.jsonl', 'private title');
  return { backend, storage };
}

async function newerBackup() {
  const { storage } = await filled();
  await say(await serviceOn(storage, 'a.jsonl'), 'private three', 'private new file');
  return new ChatLibrary(storage).export({ names: ['a.jsonl'] });
}
const BACKUP = await newerBackup();

const OPERATIONS = {
  fork: (storage) => new ChatLibrary(storage).fork('a.jsonl'),
  import: (storage) => new ChatLibrary(storage).import(chatGPTExport('private import')),
  restore: (storage) => new ChatLibrary(storage).import(BACKUP),
  'deleting a service': (storage) => new ChatLibrary(storage).delete('a.jsonl'),
  'deleting a session': (storage) => new ChatLibrary(storage).delete('b.jsonl'),
  'an erasure': async (storage) => {
    const service = await serviceOn(storage, 'a.jsonl');
    await service.erase(service.getSnapshot().messages[0].id);
  },
  'a first message': async (storage) =>
    (await serviceOn(storage, 'c.jsonl'))
      .chat()
      .user('private first', { attachments: ['private x', 'private y'].map(textFile) }),
};

/** Without names, which a fork draws at random, and titles, which are a step of their own. A kill may leave an empty chat. */
const essence = (chats) =>
  Object.values(chats)
    .filter(({ texts }) => texts.length > 0)
    .map(({ texts, files }) => JSON.stringify([texts, files]))
    .sort();

/** The number of files with bytes. A sealed store's names and bytes tell nothing else. */
const fileCount = ({ entries }) => [...entries.values()].filter((bytes) => bytes).length;

for (const [form, encryption] of [
  ['plain', null],
  ['sealed', KEY],
]) {
  describe(`in a ${form} store`, async () => {
    const { backend: start } = await filled(encryption);
    const open = (backend) => new DBOPFS({ backend, encryption }).readyPromise;
    const before = await contentsOf(await open(start.restarted()));

    async function filesAfterDeletingAll(backend, storage) {
      const library = new ChatLibrary(storage);
      for (const { name } of await library.list()) await library.delete(name);
      assert.deepEqual(backend.mentions('private'), []);
      return fileCount(backend);
    }
    const unswept = start.restarted();
    const leastFiles = await filesAfterDeletingAll(unswept, await open(unswept));

    for (const [name, operate] of Object.entries(OPERATIONS)) {
      for (const kills of [true, false]) {
        it(`${name} is all or nothing and leaves nothing, wherever it ${kills ? 'is killed' : 'fails'}`, async (test) => {
          const whole = await open(start.restarted());
          await operate(whole);
          const after = essence(await contentsOf(whole));
          assert.notDeepEqual(after, essence(before));

          const prepare = (backend) => open(backend).then((storage) => () => operate(storage));
          const steps = await sweep(start, kills, prepare, async (backend, hasResolved) => {
            const storage = await open(backend);
            const chats = await contentsOf(storage);
            assert.ok(
              [after, ...(hasResolved ? [] : [essence(before)])].some((state) =>
                isDeepStrictEqual(state, essence(chats)),
              ),
              JSON.stringify(chats),
            );
            for (const text of [
              'private regretted file',
              'private new file',
              'private x',
              'private first',
              'private import',
            ]) {
              if (!JSON.stringify(chats).includes(text)) assert.deepEqual(backend.mentions(text), [], text);
            }
            const service = await serviceOn(storage, 'a.jsonl');
            await say(service, 'private more');
            assert.deepEqual([textsOf(service).at(-1), await service.damage()], ['re: private more', []]);
            assert.equal(await filesAfterDeletingAll(backend, storage), leastFiles);
          });
          assert.ok(steps > 3);
          test.diagnostic(`${steps} changes`);
        });
      }
    }
  });
}

describe('a stop at any change', () => {
  for (const kills of [true, false]) {
    it(`of sealing, by a ${kills ? 'kill' : 'failure'}, is made up for by the next start`, async (test) => {
      const { backend: start, storage } = await filled();
      const before = await contentsOf(storage);
      const open = (backend) => new DBOPFS({ backend, encryption: KEY }).readyPromise;
      const steps = await sweep(
        start,
        kills,
        (backend) => () => open(backend),
        async (backend) => {
          assert.deepEqual(await contentsOf(await open(backend)), before);
          assert.deepEqual([backend.mentions('private'), backend.mentions('jsonl')], [[], []]);
        },
      );
      test.diagnostic(`${steps} changes`);
    });

    it(`of changeKey, by a ${kills ? 'kill' : 'failure'}, leaves one of the two keys working`, async () => {
      const [{ backend: start, storage }, next] = [await filled(KEY), await newKey()];
      const before = await contentsOf(storage);
      const open = (backend, encryption) => new DBOPFS({ backend, encryption }).readyPromise;
      await sweep(
        start,
        kills,
        (backend) => open(backend, KEY).then((opened) => () => opened.changeKey(next)),
        async (backend) => {
          assert.deepEqual(await contentsOf(await open(backend, next).catch(() => open(backend, KEY))), before);
        },
      );
    });
  }
});
