import { assert } from 'chai';
import {
  chatGPTConversation,
  contentsOf,
  failureOf,
  newLibrary,
  sessionTurn,
  titlesOf,
} from '../../support/page/library.js';
import { claimingSize, unzip, zipOf } from '../../support/page/zip.js';

const DOWNLOAD = {
  'chat.html': '<html>',
  'conversations-000.json': [chatGPTConversation('a'), chatGPTConversation('b')],
  'conversations-001.json': [chatGPTConversation('c')],
  'shared_conversations.json': [{ id: 'x', title: 'Only a link' }],
  'user.json': { id: 'u' },
};

const inFolder = (files) =>
  Object.fromEntries(
    Object.entries(files).flatMap(([path, content]) => [
      [`My export/${path}`, content],
      [`__MACOSX/My export/._${path}`, '\0\x05\x16\x07'],
    ]),
  );

async function assertRefused(zip, code, message) {
  const { library } = newLibrary();
  const error = await failureOf(library.import(await zip));
  assert.equal(error.code, `AI_CHAT_${code}`, error.message);
  assert.match(error.message, message);
  assert.deepEqual(await library.list(), []);
}

async function backupFiles() {
  const { storage, library } = newLibrary();
  for (const name of ['a', 'b']) await sessionTurn(storage, `${name}.jsonl`, `Question ${name}`, 'Answer');
  return unzip(await library.export({ names: ['a.jsonl', 'b.jsonl'] }));
}

describe('importing a zip', () => {
  const forms = {
    'as it is downloaded': () => zipOf(DOWNLOAD),
    'that is not compressed': () => zipOf(DOWNLOAD, { level: 0 }),
    'in the zip64 form': () => zipOf(DOWNLOAD, { zip64: true }),
    'zipped again on a Mac': () => zipOf(inFolder(DOWNLOAD)),
  };
  for (const [form, make] of Object.entries(forms)) {
    it(`takes an export ${form}`, async () => {
      const { library } = newLibrary();
      assert.deepEqual((await library.import(await make())).skipped, []);
      assert.sameMembers(await titlesOf(library), ['Title a', 'Title b', 'Title c']);
    });
  }

  it('takes a backup that was zipped again on a Mac', async () => {
    const { library } = newLibrary();
    assert.deepEqual(await library.import(await zipOf(inFolder(await backupFiles()))), {
      imported: ['a.jsonl', 'b.jsonl'],
      skipped: [],
      incomplete: [],
    });
    assert.deepEqual(await contentsOf(library, 'b.jsonl'), ['Question b', 'Answer']);
  });

  it("skips a backup's damaged chat, and an export's damaged shard", async () => {
    const { library } = newLibrary();
    assert.deepEqual(await library.import(await zipOf({ ...(await backupFiles()), 'chats/1.jsonl': 'other' })), {
      imported: ['b.jsonl'],
      skipped: [{ title: 'Question a', reason: 'its file in the backup is damaged', kind: 'failed' }],
      incomplete: [],
    });
    const { imported, skipped } = await library.import(
      await zipOf({ ...DOWNLOAD, 'conversations-000.json': '<html>' }),
    );
    assert.deepEqual([imported.length, skipped.map(({ title }) => title)], [1, ['conversations-000.json']]);
  });

  it('refuses one that unpacks past the limit', () =>
    assertRefused(
      zipOf(DOWNLOAD).then((zip) => claimingSize(zip, 3 * 2 ** 30)),
      'LIMIT_EXCEEDED',
      /more than 4294967296 bytes/,
    ));

  it('refuses one that unpacks to more than it says', async () => {
    for (const level of [0, 6]) {
      const zip = await zipOf({ 'conversations.json': [chatGPTConversation('a', 'x'.repeat(1e6))] }, { level });
      await assertRefused(claimingSize(zip, 100), 'WRONG_FORMAT', /cannot be unpacked \(Invalid uncompressed size/);
    }
  });

  it('refuses one that is cut off', () =>
    assertRefused(
      zipOf(DOWNLOAD).then((zip) => zip.slice(0, zip.size / 2)),
      'WRONG_FORMAT',
      /not downloaded whole/,
    ));

  it('refuses one that is empty', () => assertRefused(new Blob(), 'WRONG_FORMAT', /the file is empty/));

  it('refuses one with a password', () =>
    assertRefused(
      zipOf({ 'conversations.json': [chatGPTConversation('a')] }, { password: 'x', zipCrypto: true }),
      'WRONG_FORMAT',
      /encrypted/,
    ));

  it('refuses one that holds something else', () =>
    assertRefused(zipOf({ 'part-1.zip': 'PK' }), 'WRONG_FORMAT', /holds other zips/));

  it('refuses a newer backup', () =>
    assertRefused(zipOf({ 'chatkeep-backup.json': { version: 2 } }), 'WRONG_FORMAT', /newer version/));
});

describe('progress and cancelling', () => {
  const many = Array.from({ length: 60 }, (_, at) => chatGPTConversation(`c${at}`, 'word '.repeat(8000)));
  const forms = { JSON: () => new Blob([JSON.stringify(many)]), 'a zip': () => zipOf({ 'conversations.json': many }) };

  for (const [form, make] of Object.entries(forms)) {
    it(`of ${form}: an abort keeps whole chats, and a second import adds the rest`, async () => {
      const [{ library }, file, controller] = [newLibrary(), await make(), new AbortController()];
      const onProgress = ({ imported }) => imported >= 3 && controller.abort();
      assert.equal(
        (await failureOf(library.import(file, { onProgress, signal: controller.signal }))).name,
        'AbortError',
      );
      const kept = await library.list();
      // Chats are stored in batches, and the one that was under way is finished.
      assert.isTrue(kept.length >= 3 && kept.length < 18, `${kept.length} were kept`);
      for (const { name } of kept) assert.lengthOf(await contentsOf(library, name), 2);

      const reports = [];
      await library.import(file, { onProgress: (report) => reports.push(report) });
      const total = JSON.stringify(many).length;
      assert.deepEqual(reports.at(-1), { loaded: total, total, imported: 60 - kept.length, skipped: kept.length });
      assert.isAbove(reports.length, 5);
      assert.isTrue(reports.every(({ loaded }, at) => loaded >= (reports[at - 1]?.loaded ?? 0)));
    });
  }
});
