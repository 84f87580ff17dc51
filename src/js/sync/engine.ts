// Runs sync's wasm in the store's worker, and lends it the remote.

import type { RemoteObject, StoreLink } from '../storage/link.js';
import { type Failure, type Methods, revived } from '../threads/remote-calls.js';
import type { AddOn } from '../threads/threads.js';
import type { ChatkeepError } from '../types/errors.js';
import type { Remote, SyncOptions } from '../types/sync.js';
import { coded, stopped, syncError } from './errors.js';

/** How an exchange went, and when the next is due. src/sync/pace.rs has the waits, which are in milliseconds. */
export interface Report {
  /** The wait for the next poll, or null if the one that is planned still stands. */
  poll: number | null;
  /** The wait from a change to its exchange, or null if changes must wait for the poll. */
  afterChange: number | null;
  hasMore?: boolean;
  hasPulled?: boolean;
  error?: ChatkeepError;
}

export interface Engine {
  /** Run one at a time. Without `polls`, it makes no request unless there is something to send. */
  exchange(polls: boolean, isWatched: boolean): Promise<Report>;
  /** Fails the requests under way, and resolves when the exchange has ended. */
  close(): Promise<void>;
}

const SYNC: AddOn = { name: 'sync', wasm: () => import('#sync-wasm-base64'), code: () => import('../worker/sync.js') };

/** The wait after the wasm could not be loaded, or its worker has died. */
const RESTART_MS = 10_000;

/** An answer of another shape would read as an empty remote, or as a write that got through. */
async function ask(
  remote: Remote,
  method: keyof Remote,
  key: string,
  second: unknown,
  ifAbsent: boolean,
): Promise<unknown> {
  const refuse = (what: string): never => {
    throw syncError('SYNC_UNSUPPORTED', `the remote's ${method} must resolve ${what}`);
  };
  if (method === 'delete') return void (await remote.delete(key));
  if (method === 'get') {
    const bytes = await remote.get(key);
    return bytes === null ? null : ArrayBuffer.isView(bytes) ? new Uint8Array(bytes) : refuse('a Uint8Array or null');
  }
  if (method === 'put') {
    const isNew = await remote.put(key, second as Uint8Array<ArrayBuffer>, { ifAbsent });
    return typeof isNew === 'boolean' ? isNew : refuse('true or false');
  }
  const keys = await remote.list(key, { after: (second as string | null) ?? undefined });
  return Array.isArray(keys) && keys.every((name) => typeof name === 'string') ? keys : refuse('an array of keys');
}

export function startEngine(
  link: StoreLink,
  options: SyncOptions,
  onProgress: (done: number, total: number) => void,
): Engine {
  const [failures, waiting] = [new Map<string, ChatkeepError>(), new Set<(error: Error) => void>()];
  let isClosed = false;
  let core: RemoteObject | undefined;
  let exchanging: Promise<unknown> | undefined;

  const methods: Methods = { progress: onProgress };
  for (const method of ['get', 'put', 'list', 'delete'] as const) {
    methods[method] = (...args: [string, unknown, boolean]) =>
      new Promise((resolve, reject) => {
        if (isClosed) throw stopped();
        waiting.add(reject);
        ask(options.remote, method, ...args)
          .then(resolve, reject)
          .finally(() => waiting.delete(reject));
      }).catch((cause: unknown) => {
        // An error becomes a copy on its way through the worker, so it is kept here.
        const error = coded(cause, 'SYNC_REMOTE_FAILED');
        failures.set(error.message, error);
        throw error;
      });
  }

  async function exchange(polls: boolean, isWatched: boolean): Promise<Report> {
    const known = (error: unknown): ChatkeepError =>
      failures.get((error as Error).message) ?? coded(error, 'SYNC_STORAGE_FAILED');
    failures.clear();
    try {
      if (core?.isGone) core.free();
      if (!core || core.isGone) core = await link.create(SYNC, options.workerUrl, methods, options.encryption);
      const { failure, ...report } = await core.run<Report & { failure?: Failure }>('exchange', polls, isWatched);
      return failure ? { ...report, error: known(revived(failure)) } : report;
    } catch (error) {
      return { poll: RESTART_MS, afterChange: null, error: known(error) };
    }
  }

  return {
    exchange: (polls, isWatched) => (exchanging = exchange(polls, isWatched)),
    async close() {
      isClosed = true;
      for (const reject of waiting) reject(stopped());
      await exchanging;
      core?.free();
    },
  };
}
