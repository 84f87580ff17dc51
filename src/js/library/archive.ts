// Imports a zip: a backup, or an export that was downloaded from another app. Loaded only when one is met.

import type { FileEntry } from '@zip.js/zip.js/lib/zip-core-custom.js';
import { MANIFEST, restore } from './backup.js';
import { type Importing, failure, isBadData } from './importing.js';
import { filesOf, unpack } from './zip.js';

/** Of all the files that are read. */
const MAX_UNPACKED_BYTES = 4 * 2 ** 30;

export async function importZip(blob: Blob, importing: Importing): Promise<void> {
  const files: Map<string, FileEntry> = await filesOf(blob);
  const paths = [...files.keys()].sort();
  const manifest = paths.find((path) => `/${path}`.endsWith(`/${MANIFEST}`));
  const shards = paths.filter((path) => /(^|\/)conversations[^/]*\.jsonl?$/i.test(path));
  if (!manifest && shards.length === 0) {
    const advice = paths.some((path) => /\.zip$/i.test(path)) ? '. It holds other zips: import the one with the conversations' : '';
    throw failure('WRONG_FORMAT', `the zip has no conversations.json, and is not a backup${advice}`);
  }
  const used = (manifest ? paths : shards).flatMap((path) => files.get(path) ?? []);
  importing.total = used.reduce((sum, entry) => sum + entry.uncompressedSize, 0);
  if (importing.total > MAX_UNPACKED_BYTES) throw failure('LIMIT_EXCEEDED', `the zip unpacks to more than ${MAX_UNPACKED_BYTES} bytes`);

  if (manifest) return restore((path) => files.get(manifest.slice(0, -MANIFEST.length) + path), importing);
  for (const entry of used) {
    await importing.readJSON((take) => unpack(entry, take)).catch((error: unknown) => {
      if (used.length === 1 || !isBadData(error)) throw error;
      importing.record({ title: entry.filename, reason: error.message });
    });
  }
}
