// An encrypted backup, a piece at a time, so that its plain zip is never held whole or put in a Blob.

import { Reader, ZipReader } from '@zip.js/zip.js/lib/zip-core-custom.js';
import type { RemoteObject, StoreLink } from '../storage/link.js';
import { restore } from './backup.js';
import { type Importing, failure } from './importing.js';

/** A backup's header is well within its first bytes. */
const START_BYTES = 4096;

/** Seals into `output` what `write` writes, under `encryption` or else under the store's key. */
export async function writeSealed(
  output: WritableStream<Uint8Array>,
  link: StoreLink,
  encryption: unknown,
  write: (sink: WritableStream<Uint8Array>) => Promise<void>,
): Promise<void> {
  const archive = await link.createArchive(encryption);
  await sealing(output, archive).then(write).finally(archive.free);
}

export async function restoreSealed(
  blob: Blob,
  importing: Importing,
  job: RemoteObject,
  link: StoreLink,
): Promise<void> {
  const start = new Uint8Array(await blob.slice(0, START_BYTES).arrayBuffer());
  const archive = await link.createArchive(importing.options.encryption, start);
  await unseal(blob, archive, importing, job).finally(archive.free);
}

async function sealing(output: WritableStream<Uint8Array>, archive: RemoteObject): Promise<WritableStream<Uint8Array>> {
  const [, PIECE = 0] = await archive.run<Uint32Array>('sizes');
  const [writer, piece] = [output.getWriter(), new Uint8Array(PIECE)];
  let [number, filled] = [0, 0];
  async function flush(isLast: boolean): Promise<void> {
    await writer.write(await archive.run<Uint8Array>('sealPiece', number++, isLast, piece.subarray(0, filled)));
    filled = 0;
  }
  await writer.write(await archive.run<Uint8Array>('header'));
  return new WritableStream({
    async write(bytes) {
      for (let at = 0; at < bytes.length;) {
        if (filled === PIECE) await flush(false);
        const part = bytes.subarray(at, at + PIECE - filled);
        piece.set(part, filled);
        [at, filled] = [at + part.length, filled + part.length];
      }
    },
    async close() {
      await flush(true);
      await writer.close();
    },
  });
}

async function unseal(blob: Blob, archive: RemoteObject, importing: Importing, job: RemoteObject): Promise<void> {
  const [HEADER = 0, PIECE = 0, OVERHEAD = 0] = await archive.run<Uint32Array>('sizes');
  const bytesAt = async (start: number, length: number): Promise<Uint8Array> =>
    new Uint8Array(await blob.slice(start, start + length).arrayBuffer());
  const count = Math.ceil((blob.size - HEADER) / (PIECE + OVERHEAD));
  const size = Math.max(0, blob.size - HEADER - count * OVERHEAD);

  // Small files that follow each other share a piece.
  let last: { number: number; bytes: Promise<Uint8Array> } | undefined;
  function pieceAt(number: number): Promise<Uint8Array> {
    const open = (sealed: Uint8Array): Promise<Uint8Array> =>
      archive.run('openPiece', number, number === count - 1, sealed);
    if (last?.number !== number)
      last = { number, bytes: bytesAt(HEADER + number * (PIECE + OVERHEAD), PIECE + OVERHEAD).then(open) };
    return last.bytes;
  }
  class Unsealing extends Reader<undefined> {
    override size = size;

    override async readUint8Array(start: number, length: number): Promise<Uint8Array> {
      const bytes = new Uint8Array(Math.max(0, Math.min(length, size - start)));
      for (let at = start; at < start + bytes.length; at += PIECE - (at % PIECE)) {
        bytes.set(
          (await pieceAt(Math.floor(at / PIECE))).subarray(at % PIECE).subarray(0, start + bytes.length - at),
          at - start,
        );
      }
      return bytes;
    }
  }

  const entries = await new ZipReader(new Unsealing(undefined)).getEntries().catch((cause: Error) => {
    throw failure('WRONG_FORMAT', `the encrypted backup is damaged or was not downloaded whole (${cause.message})`);
  });
  const files = new Map(entries.flatMap((entry) => (entry.directory ? [] : [[entry.filename, entry] as const])));
  importing.total = entries.reduce((sum, entry) => sum + entry.uncompressedSize, 0);
  await restore((path) => files.get(path), importing, job);
}
