// What may lie between a store's tables and its files. Each layer is loaded only if it is needed.

import { BackendHandle } from '#wasm';
import type { SealCore } from '#sealing-wasm';
import type { StorageBackend, StorageOptions } from '../types/storage.js';
import { ESCAPED_MARK, type Lent, lend } from './lent.js';

export interface Layers {
  call: Lent;
  /** Names the files, if they are not the built-in back end's. */
  scope?: string;
  seal?: SealCore;
}

/** Safari's names are the disk's, on which two spellings can be one file. */
async function foldsNames(call: Lent): Promise<boolean> {
  const name = `.chatkeep-${crypto.randomUUID()}-\u00e9`;
  const root = await navigator.storage.getDirectory();
  const finds = (name: string, create = false): Promise<boolean> =>
    root.getDirectoryHandle(name, { create }).then(
      () => true,
      () => false,
    );
  // With the quota full, only the mark can tell.
  if (!(await finds(name, true)))
    return !!(await call<{ name: string }[] | null>('list', ''))?.some(({ name }) => name === ESCAPED_MARK);
  const found = await Promise.all([finds(name.normalize('NFD')), finds(name.toUpperCase())]);
  await root.removeEntry(name);
  return found.includes(true);
}

/** Undefined if the built-in back end serves as it is. With `erasesSealed`, an encrypted store is removed unread. */
export async function addLayers(
  handle: BackendHandle,
  { backend, encryption }: StorageOptions,
  { backend: chosen, applicationId }: { backend: StorageBackend | 'custom'; applicationId: string },
  erasesSealed: boolean,
): Promise<Layers | undefined> {
  const builtIn = lend(handle);
  let layers: Layers = { call: builtIn };
  if (typeof backend === 'object' && backend)
    layers = await (
      await import('./custom.js')
    ).connect(backend, applicationId, (scope) => lend(BackendHandle.ofLocks(scope)));
  else if (chosen === 'opfs' && (await foldsNames(builtIn)))
    layers.call = await (await import('./escaping.js')).adopt(builtIn);
  if (erasesSealed) {
    // The key last, so that a crash leaves a store which is still locked.
    for (const path of ['.chatkeep.sealed/files', '.chatkeep.sealed']) await layers.call('remove', path, true);
  } else if (encryption !== undefined && encryption !== null) {
    const { SealCore } = await (await import('./sealing.js')).loadSealing();
    const seal: SealCore = await SealCore.open(layers.call, encryption);
    layers = { ...layers, seal, call: lend(seal.lendBackend()) };
  }
  return layers.call === builtIn ? undefined : layers;
}
