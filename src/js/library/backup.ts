// Our own backups, as zips.

import { BlobWriter, type FileEntry, TextReader, Uint8ArrayReader, ZipWriter } from '@zip.js/zip.js/lib/zip-core-custom.js';
import type { Call } from '../core/remote-calls.js';
import type { ChatSummary } from '../types/library.js';
import { attachmentReaders, newNumber } from './client.js';
import { type Importing, failure, isBadData } from './importing.js';
import { unpackWhole } from './zip.js';

export const MANIFEST = 'chatkeep-backup.json';
const VERSION = 1;

/** Of a file that must be held whole. */
const MAX_WHOLE_BYTES = 512 * 2 ** 20;

interface BackedUpChat {
  name: string;
  file: string;
  /** Only to name it in a report. */
  title?: string | undefined;
  attachments: string[];
}

export async function writeBackup(call: Call, library: number, names: readonly string[], listed: readonly ChatSummary[]): Promise<Blob> {
  const zip = new ZipWriter(new BlobWriter('application/zip'));
  const chats: BackedUpChat[] = [];
  const attachments = new Set<string>();
  const titles = new Map(listed.map(({ name, title }) => [name, title]));
  for (const name of names) {
    const { entry, bytes } = await call<{ entry: BackedUpChat; bytes: Uint8Array }>('run', library, 'backUp', name);
    // A chat's name may be anything, so it is never a path.
    const file = `chats/${chats.length + 1}.jsonl`;
    await zip.add(file, new Uint8ArrayReader(bytes));
    chats.push({ ...entry, file, title: titles.get(name) });
    for (const id of entry.attachments) attachments.add(id);
  }
  for (const id of attachments) {
    const stored = await call<{ bytes: Uint8Array } | null>('run', library, 'attachment', id);
    if (stored) await zip.add(`attachments/${id}`, new Uint8ArrayReader(stored.bytes));
  }
  await zip.add(MANIFEST, new TextReader(JSON.stringify({ format: 'chatkeep-backup', version: VERSION, chats })));
  return zip.close();
}

export async function restore(find: (path: string) => FileEntry | undefined, importing: Importing): Promise<void> {
  async function whole(path: string): Promise<Uint8Array | undefined> {
    const entry = find(path);
    if (!entry) return undefined;
    if (entry.uncompressedSize > MAX_WHOLE_BYTES) throw failure('LIMIT_EXCEEDED', `${path} is larger than ${MAX_WHOLE_BYTES} bytes`);
    return unpackWhole(entry, (bytes) => importing.advance(bytes));
  }

  const chats = readManifest(await whole(MANIFEST));
  const job = newNumber();
  attachmentReaders.set(job, (id) => whole(`attachments/${id}`));
  try {
    for (const chat of chats) {
      const title = String(chat?.title || chat?.name);
      try {
        const bytes = await whole(chat?.file);
        if (!bytes) throw failure('WRONG_FORMAT', 'its file is not in the backup');
        const name = await importing.call<string | null>('restore', importing.library, job, chat, bytes);
        importing.record(name === null ? { title, reason: 'it is here already', kind: 'duplicate' } : { name });
      } catch (error) {
        if (!isBadData(error)) throw error;
        importing.record({ title, reason: error.message });
      }
    }
  } finally {
    attachmentReaders.delete(job);
  }
}

function readManifest(bytes: Uint8Array | undefined): BackedUpChat[] {
  let manifest: { version?: unknown; chats?: unknown } | null;
  try {
    manifest = JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    manifest = null;
  }
  if (manifest?.version === VERSION && Array.isArray(manifest.chats)) return manifest.chats;
  const isNewer = Number(manifest?.version) > VERSION;
  throw failure('WRONG_FORMAT', isNewer ? 'the backup was made by a newer version of chatkeep' : `the backup's ${MANIFEST} is damaged`);
}
