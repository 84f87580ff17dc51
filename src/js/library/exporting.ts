// One export: which chats it has, its progress, and its form.

import type { RemoteObject, StoreLink } from '../storage/link.js';
import type { ExportOptions } from '../types/library.js';

/** Small pieces are gathered, since each Blob costs the browser a round trip. */
const PART_BYTES = 4 << 20;

/** Moves what is written into Blobs as it comes, which a browser may keep on disk. */
function blobSink(type: string): { output: WritableStream<Uint8Array>; blob(): Blob } {
  const parts: Blob[] = [];
  let [pieces, size] = [[] as Uint8Array<ArrayBuffer>[], 0];
  function write(bytes: Uint8Array): void {
    pieces.push(bytes.slice());
    if ((size += bytes.length) < PART_BYTES) return;
    parts.push(new Blob(pieces));
    [pieces, size] = [[], 0];
  }
  return { output: new WritableStream({ write }), blob: () => new Blob([...parts, ...pieces], { type }) };
}

async function chosenChats(job: RemoteObject, names: readonly string[] | undefined): Promise<string[]> {
  const all = new Set(await job.run<string[]>('names'));
  return [...new Set(names ?? all)].map((name) => {
    if (typeof name !== 'string') throw new TypeError('a name must be a string');
    if (!all.has(name)) throw new DOMException(`there is no chat named ${name}`, 'NotFoundError');
    return name;
  });
}

export async function exportChats(job: RemoteObject, link: StoreLink, options: ExportOptions): Promise<Blob> {
  const { names, format = 'backup', encryption, onProgress, signal } = options;
  if (format !== 'backup' && format !== 'markdown') throw new TypeError("format must be 'backup' or 'markdown'");
  if (names !== undefined && !Array.isArray(names)) throw new TypeError('names must be an array');
  if (format === 'markdown' && encryption) throw new TypeError('only a backup can be encrypted');
  function stopIfAborted(): void {
    if (signal?.aborted)
      throw Object.assign(new Error('the export was aborted', { cause: signal.reason }), {
        name: 'AbortError',
        code: 'AI_CHAT_ABORTED',
      });
  }
  stopIfAborted();
  const chosen = await chosenChats(job, names);
  let loaded = -1;
  function advance(): void {
    loaded += 1;
    onProgress?.({ loaded, total: chosen.length });
    stopIfAborted();
  }
  advance();

  if (format === 'markdown') {
    const parts = [];
    for (const name of chosen) {
      const text = await job.run<Uint8Array<ArrayBuffer>>('markdown', name).catch((error: Error) => {
        if (error.name !== 'NotFoundError') throw error;
      });
      if (text) parts.push(new Blob([text]));
      advance();
    }
    return new Blob(parts, { type: 'text/markdown' });
  }
  const isSealed = encryption === undefined ? link.isSealed : encryption !== null;
  const { output, blob } = blobSink(isSealed ? 'application/octet-stream' : 'application/zip');
  const { writeBackup } = await import('./backup.js');
  const write = (sink: WritableStream<Uint8Array>): Promise<void> => writeBackup(job, link, chosen, sink, advance);
  await (isSealed ? (await import('./sealed-backup.js')).writeSealed(output, link, encryption, write) : write(output));
  return blob();
}
