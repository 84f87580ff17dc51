import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { DBOPFS } from 'chatkeep';
import { mapBackend } from '../support/page/map-backend.js';

const ROW = '{"role":"user","content":"Hi","timestamp":1}\n';

async function storeWith(names) {
  const backend = mapBackend();
  const storage = new DBOPFS({ backend });
  for (const name of names) await storage.set('chats', name, ROW);
  return { backend, storage };
}

describe('deleting many chats', () => {
  it('writes bytes in proportion to their number', async (test) => {
    const names = Array.from({ length: 300 }, (_, at) => `c${at}`);
    const { backend, storage } = await storeWith(['kept', ...names]);
    const { mock } = test.mock.method(backend, 'write');
    await storage.deleteMany('chats', names);
    assert.deepEqual(await storage.getAllKeys('chats'), ['kept']);
    const written = mock.calls.reduce((sum, call) => sum + call.arguments[2].length, 0);
    assert.ok(written < names.length * 400, `it wrote ${written} bytes`);
  });

  it('gives each key its own outcome, and keeps its place among other calls', async () => {
    const { storage } = await storeWith(['a', 'b', 'c']);
    const [outcomes] = await Promise.all([
      storage.deleteMany('chats', ['a', '', 'b']),
      storage.set('chats', 'a', ROW),
      storage.set('chats', 'd', ROW),
      storage.deleteMany('chats', ['c', 'd']),
    ]);
    assert.deepEqual(
      outcomes.map(({ status }) => status),
      ['fulfilled', 'rejected', 'fulfilled'],
    );
    assert.deepEqual(await storage.getAllKeys('chats'), ['a']);
  });
});
