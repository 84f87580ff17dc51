// Tells what kind of file is imported.

import type { RemoteObject, StoreLink } from '../storage/link.js';
import type { ImportResult } from '../types/library.js';
import { type Importing, type JSONFile, failure } from './importing.js';

export { Importing } from './importing.js';

const SLICE_BYTES = 1 << 20;
const SEALED_MARK = 'chatkeep-sealed\n';

export function importFile(
  blob: Blob,
  importing: Importing,
  job: RemoteObject,
  link: StoreLink,
): Promise<ImportResult> {
  return importing.run(async () => {
    if (blob.size === 0) throw failure('WRONG_FORMAT', 'the file is empty');
    const start = await blob.slice(0, SEALED_MARK.length).text();
    if (start === SEALED_MARK) return (await import('./sealed-backup.js')).restoreSealed(blob, importing, job, link);
    if (start.startsWith('PK')) return (await import('./archive.js')).importZip(blob, importing, job);
    importing.total = blob.size;
    const produce: JSONFile['produce'] = async (take) => {
      for (let at = 0; at < blob.size; at += SLICE_BYTES)
        await take(new Uint8Array(await blob.slice(at, at + SLICE_BYTES).arrayBuffer()));
    };
    await importing.readJSON(job, [{ name: 'The file', produce }]);
  });
}
