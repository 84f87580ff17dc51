// Reading zips, with errors of ours.

import { BlobReader, type FileEntry, ZipReader, configure } from '@zip.js/zip.js/lib/zip-core-custom.js';
import { failure } from './importing.js';

configure({ useWebWorkers: false });

/** By path. Zipped again by hand, it may have a folder around it, backslashes, and macOS's shadow files. */
export async function filesOf(blob: Blob): Promise<Map<string, FileEntry>> {
  const entries = await new ZipReader(new BlobReader(blob)).getEntries().catch((cause: Error) => {
    throw failure('WRONG_FORMAT', `the zip is damaged or was not downloaded whole (${cause.message})`);
  });
  return new Map(
    entries.flatMap((entry) => (entry.directory ? [] : [[entry.filename.replaceAll('\\', '/'), entry] as const])),
  );
}

/** The limits go by the sizes that the zip states, and zip.js stops at the first byte past one. */
export async function unpack(entry: FileEntry, take: (bytes: Uint8Array) => unknown): Promise<void> {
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

export async function unpackWhole(entry: FileEntry, advance: (bytes: number) => void): Promise<Uint8Array> {
  const bytes = new Uint8Array(entry.uncompressedSize);
  let filled = 0;
  await unpack(entry, (more) => {
    bytes.set(more, filled);
    filled += more.length;
    advance(more.length);
  });
  return bytes;
}
