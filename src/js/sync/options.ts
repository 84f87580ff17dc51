// Checks the options of `startSync` before the wasm is loaded, so that a mistake rejects that very call.

import type { Unlocking } from '../types/storage.js';
import type { SyncOptions } from '../types/sync.js';

/** Gives a copy, since the app may change its object. */
export function checkSecret<Secret extends Unlocking>(encryption: Secret, mayRecover: boolean): Secret {
  const given = Object.entries(encryption ?? {}).filter(([, value]) => value !== undefined);
  const { passphrase, key, recoveryKey } = encryption ?? {};
  const isKey = key?.algorithm?.name === 'AES-GCM' && key.usages.includes('encrypt') && key.usages.includes('decrypt');
  const text = passphrase ?? (mayRecover ? recoveryKey : undefined);
  if (given.length !== 1 || !(isKey || (typeof text === 'string' && text))) {
    const kinds = 'a passphrase that is not empty, or an AES-GCM key that can encrypt and decrypt';
    throw new TypeError(`encryption needs either ${kinds}${mayRecover ? ', or a recoveryKey' : ''}`);
  }
  return { ...encryption };
}

/** Gives a copy, which sync may change. */
export function checkOptions(options: SyncOptions): SyncOptions {
  const { remote, encryption, tables = [], move = false, ...rest } = options;
  const extra = Object.keys(rest).find((option) => option !== 'storage' && option !== 'workerUrl');
  if (extra) throw new TypeError(`startSync has no option ${extra}`);
  const missing = (['get', 'put', 'list', 'delete'] as const).find((method) => typeof remote?.[method] !== 'function');
  if (missing) throw new TypeError(`the remote has no method ${missing}`);
  if (typeof move !== 'boolean') throw new TypeError('move must be true or false');
  if (!Array.isArray(tables) || tables.some((table) => typeof table !== 'string' || !table))
    throw new TypeError('tables must be an array of the names of tables');
  const own = (tables as string[]).find((table) => ['chats', 'memories', 'memory'].includes(table));
  if (own) throw new TypeError(`tables cannot have ${own}, since chats and their notes always sync`);
  return { ...options, tables: [...(tables as string[])], encryption: checkSecret(encryption, true) };
}
