import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, statSync, symlinkSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { DBOPFS } from 'chatkeep';
import { fileSystem } from 'chatkeep/node';
import { codeOf, say, sessionOn } from '../support/page/stores.js';
import { newFolder } from './support/folders.js';

const HOLDER = `
  import { DBOPFS } from 'chatkeep';
  import { fileSystem } from 'chatkeep/node';
  await new DBOPFS({ backend: fileSystem(process.argv[1]) }).set('notes', 'a', 'theirs');
  console.log('open');
  process.stdin.resume();`;

const storeIn = (folder) => new DBOPFS({ backend: fileSystem(folder) });

async function holding(test, folder) {
  const child = spawn(process.execPath, ['--input-type=module', '-e', HOLDER, folder], {
    cwd: import.meta.dirname,
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  test.after(() => child.kill());
  await once(child.stdout, 'data');
  return child;
}

describe('a store in a folder', () => {
  it('is refused while another process has it, by any path, and opens once that is killed', async (test) => {
    const [folder, link] = [newFolder(), join(newFolder(), 'link')];
    symlinkSync(folder, link);
    const child = await holding(test, folder);
    for (const path of [folder, link]) assert.equal(await codeOf(storeIn(path).readyPromise), 'APP_DATA_IN_USE');
    child.kill('SIGKILL');
    await once(child, 'exit');
    assert.equal(await storeIn(folder).get('notes', 'a'), 'theirs');
  });

  it('is let go by close, and keeps no process alive', async (test) => {
    const folder = newFolder();
    const backend = fileSystem(folder);
    const storage = await new DBOPFS({ backend }).readyPromise;
    await backend.close();
    assert.equal(await codeOf(storage.set('notes', 'a', 'ours')), 'APP_DATA_STORAGE_UNAVAILABLE');
    const child = await holding(test, folder);
    child.stdin.end();
    assert.deepEqual(await once(child, 'exit'), [0, null]);
  });

  it('has names that any disk keeps apart, in files that only their owner can read', async () => {
    const folder = newFolder();
    for (const key of ['Bob', 'bob', 'caf\u00e9', 'cafe\u0301', 'a:b', 'nul'])
      await storeIn(folder).set('Notes', key, key);
    for (const path of readdirSync(folder, { recursive: true })) {
      assert.match(path, /^[a-z0-9._%/-]+$/);
      assert.equal(statSync(join(folder, path)).mode & 0o077, 0, path);
    }
  });

  it('fails a turn whose flush fails, and keeps none of it', async (test) => {
    const folder = newFolder();
    const session = await sessionOn(storeIn(folder), 'a.jsonl');
    await say(session, 'One');
    const handle = await open(folder);
    test.mock.method(
      Object.getPrototypeOf(handle),
      'sync',
      () => Promise.reject(Object.assign(new Error('flush'), { code: 'EIO' })),
      { times: 1 },
    );
    await handle.close();
    assert.equal(await codeOf(say(session, 'Two')), 'EIO');
    assert.equal((await storeIn(folder).get('chats', 'a.jsonl')).length, 2);
  });
});
