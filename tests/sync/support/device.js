import { DBOPFS } from 'chatkeep';
import { startSync } from 'chatkeep/sync';
import { newKey } from '../../support/page/stores.js';

export const KEY = await newKey();

/** A store in Node that syncs until `test` ends. */
export async function device(test, remote, { storage = new DBOPFS({ backend: 'memory' }), ...options } = {}) {
  const sync = await startSync({ storage, remote, encryption: KEY, ...options });
  test.after(() => sync.stop({ signal: AbortSignal.abort() }));
  return { storage, sync };
}
