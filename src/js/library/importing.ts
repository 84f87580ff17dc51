// One import: its progress, its outcome, and feeding JSON to the wasm.

import type { RemoteObject } from '../storage/link.js';
import type { ChatkeepError } from '../types/errors.js';
import type { ImportOptions, ImportResult } from '../types/library.js';

/** Small enough that an abort is heard soon, even if it holds many short conversations. */
const PIECE_BYTES = 1 << 16;

/** After an abort, how long the chats that are being stored are waited for. One may itself wait for a turn. */
const PATIENCE_MS = 2000;

export type Outcome =
  { name: string; title?: string; lost?: string[] } | { title: string; reason: string; kind?: 'duplicate' };

/** Resolves a file of the zip, why it cannot be had, or nothing if it is not there. */
export type ReadFile = (name: string) => Promise<Uint8Array | string | undefined>;

export interface JSONFile {
  name: string;
  /** Awaits `take` for each piece of the file. */
  produce(take: (bytes: Uint8Array) => Promise<void>): Promise<void>;
}

/** Notepad and PowerShell may save a file as UTF-16, with a mark at its start. The wasm reads only UTF-8. */
function converterFor([first, second]: Uint8Array): (bytes: Uint8Array) => Uint8Array {
  const encoding = first === 0xff && second === 0xfe ? 'utf-16le' : first === 0xfe && second === 0xff && 'utf-16be';
  if (!encoding) return (bytes) => bytes;
  const [decoder, encoder] = [new TextDecoder(encoding), new TextEncoder()];
  return (bytes) => encoder.encode(decoder.decode(bytes, { stream: true }));
}

export function failure(code: 'WRONG_FORMAT' | 'LIMIT_EXCEEDED', message: string): ChatkeepError {
  return Object.assign(code === 'LIMIT_EXCEEDED' ? new RangeError(message) : new Error(message), {
    code: `AI_CHAT_${code}` as const,
  });
}

/** Unlike a failure of storage, it is no reason to stop at. */
export function isBadData(error: unknown): error is Error {
  const { code } = error as Partial<ChatkeepError>;
  return code === 'AI_CHAT_WRONG_FORMAT' || code === 'AI_CHAT_LIMIT_EXCEEDED';
}

/** Throws `error` once nothing is being written any more. */
export async function stopAfter(job: RemoteObject, error: unknown): Promise<never> {
  await job.run('stop').catch(() => undefined);
  throw error;
}

export class Importing {
  readonly result: ImportResult = { imported: [], skipped: [], incomplete: [] };
  total = 0;
  #loaded = 0;
  /** An abort, or what `onProgress` threw. On its way through the worker it would become a copy. */
  #interruption: { error: unknown } | undefined;

  /** The wasm gets the files beside the one that it reads through this. */
  readFile: ReadFile | undefined;

  constructor(readonly options: ImportOptions) {}

  /** Runs the whole import, which `work` does. */
  async run(work: () => Promise<void>): Promise<ImportResult> {
    this.#stopIfAborted();
    const { signal } = this.options;
    let timer: ReturnType<typeof setTimeout> | undefined;
    let giveUp = (): void => undefined;
    const givenUp = new Promise((resolve) => (giveUp = () => void (timer = setTimeout(resolve, PATIENCE_MS))));
    signal?.addEventListener('abort', giveUp);
    try {
      await Promise.race([work(), givenUp.then(() => this.#stopIfAborted())]);
    } catch (error) {
      throw this.#interruption ? this.#interruption.error : error;
    } finally {
      signal?.removeEventListener('abort', giveUp);
      clearTimeout(timer);
    }
    this.#loaded = this.total;
    this.#report();
    return this.result;
  }

  /** Reads the files in turn. One that is bad ends the import if it is the only one, and is else reported. */
  async readJSON(job: RemoteObject, files: readonly JSONFile[]): Promise<void> {
    const run = async (method: string, ...args: unknown[]): Promise<void> => {
      for (const outcome of await job.run<Outcome[]>(method, ...args)) this.record(outcome);
    };
    const readOne = async ({ produce }: JSONFile): Promise<void> => {
      let toUtf8: ((bytes: Uint8Array) => Uint8Array) | undefined;
      await produce(async (bytes) => {
        toUtf8 ??= converterFor(bytes);
        for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
          const piece = bytes.slice(at, at + PIECE_BYTES);
          const size = piece.length;
          await run('feed', toUtf8(piece));
          this.advance(size);
        }
      });
      await run('endFile', true);
    };
    try {
      for (const file of files) {
        await readOne(file).catch(async (error: unknown) => {
          if (!isBadData(error)) throw error;
          await run('endFile', false);
          // The conversations before the trouble are kept.
          if (files.length === 1) return run('finish').then(() => Promise.reject(error));
          this.record({ title: file.name, reason: error.message });
        });
      }
      await run('finish');
    } catch (error) {
      return stopAfter(job, error);
    }
  }

  record(outcome: Outcome): void {
    if (!('name' in outcome)) return void this.result.skipped.push({ kind: 'failed', ...outcome });
    const { name, title = name, lost = [] } = outcome;
    this.result.imported.push(name);
    if (lost.length > 0) this.result.incomplete.push({ name, title, lost });
  }

  advance(bytes: number): void {
    this.#loaded = Math.min(this.total, this.#loaded + bytes);
    try {
      this.#report();
      this.#stopIfAborted();
    } catch (error) {
      this.#interruption = { error };
      throw error;
    }
  }

  #report(): void {
    const { imported, skipped } = this.result;
    this.options.onProgress?.({
      loaded: this.#loaded,
      total: this.total,
      imported: imported.length,
      skipped: skipped.length,
    });
  }

  #stopIfAborted(): void {
    const { signal } = this.options;
    if (!signal?.aborted) return;
    const error = new Error('the import was aborted; the chats that it had finished are kept', {
      cause: signal.reason,
    });
    throw Object.assign(error, { name: 'AbortError', code: 'AI_CHAT_ABORTED' });
  }
}
