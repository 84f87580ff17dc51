// Zip files: our backups, and the exports that people download. Loaded only when one is met.

import { BlobReader, BlobWriter, type FileEntry, TextReader, Uint8ArrayReader, ZipReader, ZipWriter, configure } from '@zip.js/zip.js/lib/zip-core-custom.js';
import type { Call } from '../core/remote-calls.js';
import type { ChatSummary } from '../types/library.js';
import { attachmentReaders, newNumber } from './client.js';
import { type Importing, failure, isBadData } from './importing.js';

configure({ useWebWorkers: false });

const MANIFEST = 'chatkeep-backup.json';
const VERSION = 1;

/** Of the files that are read: all together, and one that must be held whole. */
const MAX_UNPACKED_BYTES = 4 * 2 ** 30;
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

export async function importZip(blob: Blob, importing: Importing): Promise<void> {
  const entries = await new ZipReader(new BlobReader(blob)).getEntries().catch((cause: Error) => {
    throw failure('WRONG_FORMAT', `the zip is damaged or was not downloaded whole (${cause.message})`);
  });
  // Zipped again by hand, it may have a folder around it, backslashes, and macOS's shadow files.
  const files = new Map(entries.flatMap((entry) => (entry.directory ? [] : [[entry.filename.replaceAll('\\', '/'), entry] as const])));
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

/** The limits go by the sizes that the zip states, and zip.js stops at the first byte past one. */
async function unpack(entry: FileEntry, take: (bytes: Uint8Array) => unknown): Promise<void> {
  let ours: { error: unknown } | undefined;
  async function write(bytes: Uint8Array): Promise<void> {
    try {
      await take(bytes);
    } catch (error) {
      ours = { error };
      throw error;
    }
  }
  await entry.getData(new WritableStream({ write }), { checkSignature: true }).catch((cause: Error) => {
    throw ours ? ours.error : failure('WRONG_FORMAT', `${entry.filename} cannot be unpacked (${cause.message})`);
  });
}

async function restore(find: (path: string) => FileEntry | undefined, importing: Importing): Promise<void> {
  async function whole(path: string): Promise<Uint8Array | undefined> {
    const entry = find(path);
    if (!entry) return undefined;
    if (entry.uncompressedSize > MAX_WHOLE_BYTES) throw failure('LIMIT_EXCEEDED', `${path} is larger than ${MAX_WHOLE_BYTES} bytes`);
    const bytes = new Uint8Array(entry.uncompressedSize);
    let filled = 0;
    await unpack(entry, (more) => {
      bytes.set(more, filled);
      filled += more.length;
      importing.advance(more.length);
    });
    return bytes;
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
        importing.record(name === null ? { title, reason: 'it is here already' } : { name });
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
