// One import: its progress, its outcome, and feeding JSON to the wasm.

import type { Call } from '../core/remote-calls.js';
import type { ChatkeepError } from '../types/errors.js';
import type { ImportOptions, ImportResult } from '../types/library.js';
import { exportReaders, newNumber } from './client.js';

/** Small enough that an abort is heard soon, even if it holds many short conversations. */
const PIECE_BYTES = 1 << 16;

/** After an abort, how long the chats that are being stored are waited for. One may itself wait for a turn. */
const PATIENCE_MS = 2000;

type Outcome =
  { name: string; title?: string; lost?: string[] } | { title: string; reason: string; kind?: 'duplicate' };

/** Resolves the file whose name starts this way, or why it cannot be had. */
export type ReadFile = (start: string) => Promise<Uint8Array | string | undefined>;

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

export class Importing {
  readonly result: ImportResult = { imported: [], skipped: [], incomplete: [] };
  total = 0;
  #loaded = 0;

  constructor(
    readonly call: Call,
    readonly library: number,
    private readonly options: ImportOptions,
  ) {}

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
    } finally {
      signal?.removeEventListener('abort', giveUp);
      clearTimeout(timer);
    }
    this.#loaded = this.total;
    this.#report();
    return this.result;
  }

  /** `produce` awaits `take` for each piece of one file. `readFile` gives the files beside it. */
  async readJSON(
    produce: (take: (bytes: Uint8Array) => Promise<void>) => Promise<void>,
    readFile?: ReadFile,
  ): Promise<void> {
    const job = newNumber();
    const feed = async (bytes?: Uint8Array): Promise<void> => {
      for (const outcome of await this.call<Outcome[]>('feed', job, bytes)) this.record(outcome);
    };
    await this.call('startImport', this.library, job);
    if (readFile) exportReaders.set(job, readFile);
    try {
      await produce(async (bytes) => {
        for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
          const piece = bytes.slice(at, at + PIECE_BYTES);
          await feed(piece);
          this.advance(piece.length);
        }
      });
      await feed();
    } finally {
      exportReaders.delete(job);
      await this.call('endImport', job);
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
    this.#report();
    this.#stopIfAborted();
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
