import { assert } from 'chai';
import { placesMentioning } from '../../support/page/every-file.js';
import { chatGPTConversation, newLibrary, serviceTurn, sessionTurn } from '../../support/page/library.js';

// In lower case, as the index has its words.
const SECRETS = ['zqquestion', 'zqanswer', 'zqtitle', 'zqfile', 'zqimported'];

const DELETIONS = {
  'the library': ({ library }, name) => library.delete(name),
  DBOPFS: ({ storage }, name) => storage.delete('chats', name),
};

async function withSecrets(backend) {
  const made = newLibrary(backend);
  await sessionTurn(made.storage, 'kept.jsonl', 'Harmless', 'Quite');
  await sessionTurn(made.storage, 'session.jsonl', 'zqquestion', 'zqanswer');
  await serviceTurn(made.storage, 'service.jsonl', 'zqquestion', 'zqanswer', [new File(['zqfile'], 'a.txt')]);
  await made.library.setTitle('service.jsonl', 'zqtitle');
  // An import writes its part of the index at once.
  const { imported } = await made.library.import(new Blob([JSON.stringify([chatGPTConversation('zqimported', 'Hi')])]));
  return { ...made, names: ['session.jsonl', 'service.jsonl', ...imported] };
}

const deleteAll = (made, remove) => Promise.all(made.names.map((name) => remove(made, name)));

async function assertNoSecret(storage) {
  for (const secret of SECRETS) assert.deepEqual(await placesMentioning(storage, secret), [], secret);
}

async function assertErased({ storage, library }) {
  await assertNoSecret(storage);
  // Nor does it come back from what the library has in memory.
  assert.deepEqual([await library.search('zq'), (await library.list()).length], [[], 1]);
  assert.lengthOf(await library.search('harmless'), 1);
  await assertNoSecret(storage);
}

for (const backend of ['opfs', 'indexeddb']) {
  for (const [route, remove] of Object.entries(DELETIONS)) {
    describe(`deleting through ${route} on ${backend}`, () => {
      it('leaves nothing in the catalogue, the index or any other file', async () => {
        const made = await withSecrets(backend);
        const count = async (text) => (await placesMentioning(made.storage, text)).length;
        for (const secret of SECRETS) assert.isAbove(await count(secret), 0, secret);
        await Promise.all([made.library.list(), made.library.search('zq')]);
        assert.equal(await count('zqimported'), 3, 'the chat, the catalogue and the index have it');
        await deleteAll(made, remove);
        await assertErased(made);
      });

      it('leaves nothing while the first search is building them', async () => {
        for (const delay of [0, 10, 40]) {
          const made = await withSecrets(backend);
          const deleted = new Promise((resolve) => setTimeout(resolve, delay)).then(() => deleteAll(made, remove));
          await Promise.all([made.library.search('zq'), made.library.list(), deleted]);
          await assertErased(made);
        }
      });
    });
  }
}
