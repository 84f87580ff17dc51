// A whole store as version 0.1 left it, with upper-case and accented names.
import { assert } from 'chai';
import { DBOPFS } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import { contentsOf, say, serviceOn, sessionOn, textsOf } from './stores.js';

export const RELEASED_CHATS = {
  'Caf\u00e9.jsonl': {
    title: 'The caf\u00e9',
    texts: ['My scan', 're: My scan', 'pay now', ''],
    files: ['scanned text'],
  },
  'Bob.jsonl': { title: 'Hello', texts: ['Hello', 're: Hello'], files: [] },
};

/** `files` is tests/fixtures/released/store.json. */
export async function assertOpensWhole(files, writeText, options) {
  for (const [path, text] of Object.entries(files)) await writeText(`apps/${options.applicationId}/${path}`, text);
  const storage = new DBOPFS(options);
  assert.deepEqual(await contentsOf(storage), RELEASED_CHATS);
  assert.deepEqual(await storage.getAll('R\u00e9glages'), { 'Th\u00e8me.json': { dark: true }, 'a/B': 'mapped' });
  assert.deepEqual(await storage.getAllKeys('memories'), ['memory-Bob.jsonl']);

  const runs = [];
  const [service, session] = [await serviceOn(storage, 'Caf\u00e9.jsonl', runs), await sessionOn(storage, 'Bob.jsonl')];
  await service.approve(service.pendingApprovals()[0].id);
  await say(session, 'Again');
  assert.deepEqual([runs.length, textsOf(service).at(-1), textsOf(session).length], [1, 're: paid', 4]);
  for (const name of Object.keys(RELEASED_CHATS)) await new ChatLibrary(storage).delete(name);
  return storage;
}
