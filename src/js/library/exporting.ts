// One export: which chats it has, its progress, and its form.

import type { SealCore } from '#sealing-wasm';
import type { Call } from '../core/remote-calls.js';
import type { ChatSummary, ExportOptions } from '../types/library.js';
import type { ChosenChat } from './backup.js';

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

async function chosenChats(call: Call, library: number, names: readonly string[] | undefined): Promise<ChosenChat[]> {
  const listed = await call<ChatSummary[]>('run', library, 'list');
  const byName = new Map(listed.map((chat) => [chat.name, chat]));
  return [...new Set(names ?? byName.keys())].map((name) => {
    if (typeof name !== 'string') throw new TypeError('a name must be a string');
    if (!byName.has(name)) throw new DOMException(`there is no chat named ${name}`, 'NotFoundError');
    return { name, title: byName.get(name)?.title };
  });
}

/** `seal` is the store's own, if it is encrypted. */
export async function exportChats(
  call: Call,
  library: number,
  options: ExportOptions,
  seal: SealCore | undefined,
): Promise<Blob> {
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
  const chosen = await chosenChats(call, library, names);
  let loaded = -1;
  function advance(): void {
    loaded += 1;
    onProgress?.({ loaded, total: chosen.length });
    stopIfAborted();
  }
  advance();

  if (format === 'markdown') {
    const parts = [];
    for (const { name } of chosen) {
      const text = await call<Uint8Array<ArrayBuffer>>('run', library, 'markdown', name).catch((error: Error) => {
        if (error.name !== 'NotFoundError') throw error;
      });
      if (text) parts.push(new Blob([text]));
      advance();
    }
    return new Blob(parts, { type: 'text/markdown' });
  }
  const isSealed = encryption === undefined ? !!seal : encryption !== null;
  const { output, blob } = blobSink(isSealed ? 'application/octet-stream' : 'application/zip');
  const sink = isSealed
    ? await (await import('./sealed-backup.js')).sealing(output, encryption ?? undefined, seal)
    : output;
  await (await import('./backup.js')).writeBackup(call, library, chosen, sink, advance);
  return blob();
}
