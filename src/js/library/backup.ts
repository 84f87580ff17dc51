// Zips and unzips our own backups. The wasm says what goes into them.

import { type FileEntry, Uint8ArrayReader, ZipWriter } from '@zip.js/zip.js/lib/zip-core-custom.js';
import type { RemoteObject, StoreLink } from '../storage/link.js';
import type { ChatkeepError } from '../types/errors.js';
import { type Importing, type Outcome, isBadData, stopAfter } from './importing.js';
import { unpackWhole } from './zip.js';

/** The limit on a file that must be held whole. */
const MAX_WHOLE_BYTES = 512 * 2 ** 20;

/** Short chats are read side by side, since most of their time goes to waiting for the disk. */
const [READ_AHEAD, READ_AHEAD_BYTES] = [16, 2 ** 20];

interface ZipFile {
  path: string;
  bytes: Uint8Array;
}

interface ReadChat extends ZipFile {
  attachments: { id: string; path: string }[];
}

/** Gives the zip's bytes to `output`, and closes it. */
export async function writeBackup(
  job: RemoteObject,
  link: StoreLink,
  names: readonly string[],
  output: WritableStream<Uint8Array>,
  advance: () => void,
): Promise<void> {
  const [zip, stored] = [new ZipWriter(output), new Set<string>()];
  const add = ({ path, bytes }: ZipFile): Promise<unknown> => zip.add(path, new Uint8ArrayReader(bytes));
  const read = (at: number, most = Infinity) => job.run<ReadChat | null>('backUp', names[at], at, most);

  /** Tells whether the attachment is in the zip. */
  async function addAttachment({ id, path }: ReadChat['attachments'][number]): Promise<boolean> {
    if (stored.has(id)) return true;
    const attachment = await link
      .library<{ bytes: Uint8Array } | null>('attachment', id)
      .catch((error: ChatkeepError) => {
        if (error.code !== 'APP_DATA_DAMAGED') throw error;
        console.error(error);
      });
    if (!attachment) return false;
    await add({ path, bytes: attachment.bytes });
    stored.add(id);
    return true;
  }

  const ahead: Promise<ReadChat | null | undefined>[] = [];
  for (let at = 0; at < names.length; at++) {
    // A failure comes again when the chat is read in its turn.
    while (at + ahead.length < Math.min(names.length, at + READ_AHEAD))
      ahead.push(read(at + ahead.length, READ_AHEAD_BYTES).catch(() => undefined));
    let chat = (await ahead.shift()) ?? (await read(at));
    let isWhole = true;
    for (const attachment of chat?.attachments ?? []) isWhole = (await addAttachment(attachment)) && isWhole;
    // Its attachments may have gone with it just now.
    if (!isWhole) chat = await read(at);
    for (const attachment of (!isWhole && chat?.attachments) || []) await addAttachment(attachment);
    if (chat) await add(chat);
    advance();
  }
  await add(await job.run<ZipFile>('manifest'));
  await zip.close();
}

export async function restore(
  find: (path: string) => FileEntry | undefined,
  importing: Importing,
  job: RemoteObject,
): Promise<void> {
  importing.readFile = async (path) => {
    const entry = find(path);
    if (!entry) return undefined;
    if (entry.uncompressedSize > MAX_WHOLE_BYTES) return `${path} is larger than ${MAX_WHOLE_BYTES} bytes`;
    return unpackWhole(entry, (bytes) => importing.advance(bytes)).catch((error: unknown) => {
      if (isBadData(error)) return error.message;
      throw error;
    });
  };
  try {
    for (let isDone = false; !isDone;) {
      const step = await job.run<{ outcomes: Outcome[]; isDone: boolean }>('restore');
      step.outcomes.forEach((outcome) => importing.record(outcome));
      ({ isDone } = step);
    }
  } catch (error) {
    return stopAfter(job, error);
  }
}
