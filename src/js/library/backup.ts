// Our own backups, as zips.

import { type FileEntry, Uint8ArrayReader, ZipWriter } from '@zip.js/zip.js/lib/zip-core-custom.js';
import type { Call } from '../core/remote-calls.js';
import type { ChatkeepError } from '../types/errors.js';
import { attachmentReaders, newNumber } from './client.js';
import { type Importing, failure, isBadData } from './importing.js';
import { unpackWhole } from './zip.js';

export const MANIFEST = 'chatkeep-backup.json';
const VERSION = 1;

/** Of a file that must be held whole. */
const MAX_WHOLE_BYTES = 512 * 2 ** 20;

/** Short chats are read side by side, since most of their time goes to waiting for the disk. */
const [READ_AHEAD, READ_AHEAD_BYTES] = [16, 2 ** 20];

export interface ChosenChat {
  name: string;
  /** Only to name it in a report. */
  title?: string | undefined;
}

interface BackedUpChat extends ChosenChat {
  file: string;
  attachments: string[];
}

interface ReadChat {
  entry: BackedUpChat;
  bytes: Uint8Array;
}

/** Gives the zip's bytes to `output`, and closes it. */
export async function writeBackup(
  call: Call,
  library: number,
  chosen: readonly ChosenChat[],
  output: WritableStream<Uint8Array>,
  advance: () => void,
): Promise<void> {
  const zip = new ZipWriter(output);
  const chats: BackedUpChat[] = [];
  const stored = new Set<string>();
  const read = (name: string, most = Infinity) => call<ReadChat | null>('run', library, 'backUp', name, most);

  /** Whether it is in the zip. */
  async function addAttachment(id: string): Promise<boolean> {
    if (stored.has(id)) return true;
    const attachment = await call<{ bytes: Uint8Array } | null>('run', library, 'attachment', id).catch(
      (error: ChatkeepError) => {
        if (error.code !== 'APP_DATA_DAMAGED') throw error;
        console.error(error);
      },
    );
    if (!attachment) return false;
    await zip.add(`attachments/${id}`, new Uint8ArrayReader(attachment.bytes));
    stored.add(id);
    return true;
  }

  const ahead: Promise<ReadChat | null | undefined>[] = [];
  for (const [at, { name, title }] of chosen.entries()) {
    // A failure comes again when the chat is read in its turn.
    for (const next of chosen.slice(at + ahead.length, at + READ_AHEAD))
      ahead.push(read(next.name, READ_AHEAD_BYTES).catch(() => undefined));
    let chat = (await ahead.shift()) ?? (await read(name));
    let isWhole = true;
    for (const id of chat?.entry.attachments ?? []) isWhole = (await addAttachment(id)) && isWhole;
    // Its attachments may have gone with it just now.
    if (!isWhole && !(await read(name))) chat = null;
    if (chat) {
      // A chat's name may be anything, so it is never a path.
      const file = `chats/${chats.length + 1}.jsonl`;
      await zip.add(file, new Uint8ArrayReader(chat.bytes));
      chats.push({ ...chat.entry, file, title });
    }
    advance();
  }
  const manifest = new TextEncoder().encode(JSON.stringify({ format: 'chatkeep-backup', version: VERSION, chats }));
  if (manifest.length > MAX_WHOLE_BYTES)
    throw failure(
      'LIMIT_EXCEEDED',
      'the titles, metadata and notes are too large for one backup; export fewer chats at a time',
    );
  await zip.add(MANIFEST, new Uint8ArrayReader(manifest));
  await zip.close();
}

export async function restore(find: (path: string) => FileEntry | undefined, importing: Importing): Promise<void> {
  async function whole(path: string): Promise<Uint8Array | undefined> {
    const entry = find(path);
    if (!entry) return undefined;
    if (entry.uncompressedSize > MAX_WHOLE_BYTES)
      throw failure('LIMIT_EXCEEDED', `${path} is larger than ${MAX_WHOLE_BYTES} bytes`);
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
  throw failure(
    'WRONG_FORMAT',
    isNewer ? 'the backup was made by a newer version of chatkeep' : `the backup's ${MANIFEST} is damaged`,
  );
}
