// Imports a zip: a backup, or an export that was downloaded from another app. Loaded only when one is met.

import type { FileEntry } from '@zip.js/zip.js/lib/zip-core-custom.js';
import type { RemoteObject } from '../storage/link.js';
import { restore } from './backup.js';
import { type Importing, type ReadFile, failure, isBadData } from './importing.js';
import { filesOf, unpack, unpackWhole } from './zip.js';

/** Of an export's conversations. A backup has no limit, since whatever was exported must be restored. */
const MAX_UNPACKED_BYTES = 4 * 2 ** 30;
/** The most that an attachment may have. A larger file is not even unpacked. */
const MAX_FILE_MIB = 20;

/** DeepSeek has a file for each chat. The shadow files of macOS start with a dot. */
const CHATS = /(^|\/)(conversations[^/]*\.jsonl?|chat_sessions\/[^./][^/]*\.json)$/i;

/** Finds a file by the start of its name, in any folder. */
function readerOf(files: Map<string, FileEntry>, importing: Importing): ReadFile {
  const named = Array.from(files, ([path, entry]) => ({ name: path.slice(path.lastIndexOf('/') + 1), entry }));
  return async (start) => {
    const entry = named.find(({ name }) => name.startsWith(start))?.entry;
    if (!entry) return undefined;
    if (entry.uncompressedSize > MAX_FILE_MIB * 2 ** 20) return `is larger than ${MAX_FILE_MIB} MiB`;
    // Progress goes by the conversations alone, but an abort is heard here too.
    return unpackWhole(entry, () => importing.advance(0)).catch((error: unknown) => {
      if (isBadData(error)) return 'is damaged in the zip';
      throw error;
    });
  };
}

export async function importZip(blob: Blob, importing: Importing, job: RemoteObject): Promise<void> {
  const [files, manifestPath] = await Promise.all([filesOf(blob), job.run<string>('manifestPath')]);
  const paths = [...files.keys()].sort();
  const manifest = paths.find((path) => `/${path}`.endsWith(`/${manifestPath}`));
  const shards = paths.filter((path) => CHATS.test(path));
  if (!manifest && shards.length === 0) {
    const advice = paths.some((path) => /\.zip$/i.test(path))
      ? 'It holds other zips: import the one with the conversations'
      : 'Import the zip as the app gave it, or unpack it and import its JSON files';
    throw failure(
      'WRONG_FORMAT',
      `the zip has no conversations.json or chat_sessions folder, and is not a backup. ${advice}`,
    );
  }
  const used = (manifest ? paths : shards).flatMap((path) => files.get(path) ?? []);
  importing.total = used.reduce((sum, entry) => sum + entry.uncompressedSize, 0);
  if (!manifest && importing.total > MAX_UNPACKED_BYTES)
    throw failure('LIMIT_EXCEEDED', `the zip unpacks to more than ${MAX_UNPACKED_BYTES} bytes`);

  if (manifest) return restore((path) => files.get(manifest.slice(0, -manifestPath.length) + path), importing, job);
  importing.readFile = readerOf(files, importing);
  await importing.readJSON(
    job,
    used.map((entry) => ({ name: entry.filename, produce: (take) => unpack(entry, take) })),
  );
}
