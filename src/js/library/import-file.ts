// Tells what kind of file is imported.

import type { Call } from '../core/remote-calls.js';
import type { ImportOptions, ImportResult } from '../types/library.js';
import { Importing, failure } from './importing.js';

const SLICE_BYTES = 1 << 20;

export function importFile(blob: Blob, call: Call, library: number, options: ImportOptions): Promise<ImportResult> {
  const importing = new Importing(call, library, options);
  return importing.run(async () => {
    if (blob.size === 0) throw failure('WRONG_FORMAT', 'the file is empty');
    if ((await blob.slice(0, 2).text()) === 'PK') return (await import('./archive.js')).importZip(blob, importing);
    importing.total = blob.size;
    await importing.readJSON(async (take) => {
      for (let at = 0; at < blob.size; at += SLICE_BYTES) await take(new Uint8Array(await blob.slice(at, at + SLICE_BYTES).arrayBuffer()));
    });
  });
}
