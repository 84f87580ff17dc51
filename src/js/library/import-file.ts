// Tells what kind of file is imported.

import type { SealCore } from '#sealing-wasm';
import type { Call } from '../core/remote-calls.js';
import type { ImportOptions, ImportResult } from '../types/library.js';
import { Importing, failure } from './importing.js';

const SLICE_BYTES = 1 << 20;
const SEALED_MARK = 'chatkeep-sealed\n';

/** `seal` is the store's own, if it is encrypted. */
export function importFile(
  blob: Blob,
  call: Call,
  library: number,
  options: ImportOptions,
  seal?: SealCore,
): Promise<ImportResult> {
  const importing = new Importing(call, library, options);
  return importing.run(async () => {
    if (blob.size === 0) throw failure('WRONG_FORMAT', 'the file is empty');
    const start = await blob.slice(0, SEALED_MARK.length).text();
    if (start === SEALED_MARK)
      return (await import('./sealed-backup.js')).restoreSealed(blob, importing, options.encryption, seal);
    if (start.startsWith('PK')) return (await import('./archive.js')).importZip(blob, importing);
    importing.total = blob.size;
    await importing.readJSON(async (take) => {
      for (let at = 0; at < blob.size; at += SLICE_BYTES)
        await take(new Uint8Array(await blob.slice(at, at + SLICE_BYTES).arrayBuffer()));
    });
  });
}
