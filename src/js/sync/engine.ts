// Runs sync's wasm in the store's worker, and lends it the remote.

import type { RemoteObject, StoreLink } from '../storage/link.js';
import { type Failure, type Methods, revived } from '../threads/remote-calls.js';
import type { AddOn } from '../threads/threads.js';
import type { ChatkeepError } from '../types/errors.js';
import type { Encryption } from '../types/storage.js';
import type { Remote, SyncOptions, SyncProblem } from '../types/sync.js';
import { coded, stopped, syncError } from './errors.js';

/** How an exchange went, and when the next is due. src/sync/pace.rs has the waits, which are in milliseconds. */
export interface Report {
  /** The wait for the next poll, or null if the one that is planned still stands. */
  poll: number | null;
  /** The wait from a change to its exchange, or null if changes must wait for the poll. */
  afterChange: number | null;
  /** The remote is the store's own, and the secret has opened it. A failure is then that of some chats alone. */
  isConnected?: boolean;
  hasMore?: boolean;
  hasPulled?: boolean;
  unsent?: number;
  problems?: SyncProblem[];
  error?: ChatkeepError;
}

/** A report as it comes from the worker. */
type PlainReport = Omit<Report, 'problems'> & {
  failure?: Failure;
  problems: { name: string | null; error: Failure }[];
};

/** src/sync/exchange.rs says what each means. */
export type Reason = 'change' | 'asked' | 'timer';

export interface Engine {
  exchange(reason: Reason, isWatched: boolean): Promise<Report>;
  countUnsent(): Promise<number>;
  /** Without a key, any value of the table may have changed. */
  noteValue(table: string, key: string | null): void;
  changeKey(encryption: Encryption): Promise<string | undefined>;
  createRecoveryKey(): Promise<string>;
  /** Fails the requests under way, waits until the work has ended, and resolves how much is unsent. */
  close(): Promise<number | undefined>;
}

export interface EngineListener {
  progress(done: number, total: number, unsent: number): void;
  /** The remote has answered a request. */
  answer(): void;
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

/** Has the store belong to no remote. It makes no request. */
export async function leaveRemote(link: StoreLink, workerUrl: SyncOptions['workerUrl']): Promise<void> {
  // Leaving reads nothing of the remote, so any secret serves.
  const object = await link.create(SYNC, workerUrl, {}, { passphrase: 'unused' }, [], false);
  await object.run('leave').finally(() => object.free());
}

/** A change of key goes into `options`, so that an engine which is started later has it. */
export function startEngine(link: StoreLink, options: SyncOptions, listener: EngineListener): Engine {
  const [failures, waiting] = [new Map<string, ChatkeepError>(), new Set<(error: Error) => void>()];
  const running = new Set<Promise<unknown>>();
  let isClosed = false;
  let started: Promise<RemoteObject> | undefined;

  const methods: Methods = { progress: listener.progress };
  for (const method of ['get', 'put', 'list', 'delete'] as const) {
    methods[method] = (...args: [string, unknown, boolean]) =>
      new Promise((resolve, reject) => {
        if (isClosed) throw stopped();
        waiting.add(reject);
        ask(options.remote, method, ...args)
          .then(resolve, reject)
          .finally(() => (waiting.delete(reject), listener.answer()));
      }).catch((cause: unknown) => {
        // An error becomes a copy on its way through the worker, so it is kept here.
        const error = coded(cause, 'SYNC_REMOTE_FAILED');
        failures.set(error.message, error);
        throw error;
      });
  }

  const known = (error: unknown): ChatkeepError =>
    failures.get((error as Error).message) ?? coded(error, 'SYNC_STORAGE_FAILED');

  /** Starts the wasm, and again if that has failed or its worker has died. */
  async function core(): Promise<RemoteObject> {
    const before = started;
    const object = await before?.catch(() => undefined);
    if (object && !object.isGone) return object;
    object?.free();
    const { workerUrl, encryption, tables = [], move = false } = options;
    if (started === before) started = link.create(SYNC, workerUrl, methods, encryption, tables, move);
    return started as Promise<RemoteObject>;
  }

  function run<Result>(method: string, ...args: unknown[]): Promise<Result> {
    if (isClosed) return Promise.reject(stopped());
    const call = core()
      .then((object) => object.run<Result>(method, ...args))
      .catch((error: unknown) => Promise.reject(known(error)))
      .finally(() => running.delete(call));
    running.add(call);
    return call;
  }

  return {
    async exchange(reason, isWatched) {
      failures.clear();
      try {
        const { failure, problems, ...report } = await run<PlainReport>('exchange', reason, isWatched);
        const held = problems.map(({ name, error }) => ({ name, error: known(revived(error)) }));
        return { ...report, problems: held, ...(failure && { error: known(revived(failure)) }) };
      } catch (error) {
        return { poll: RESTART_MS, afterChange: null, error: error as ChatkeepError };
      }
    },
    countUnsent: () => run('countUnsent'),
    // A new wasm looks at every value anyway.
    noteValue: (table, key) => void run('noteValue', table, key).catch(() => undefined),
    async changeKey(encryption) {
      const recoveryKey = await run<string | null>('changeKey', encryption);
      options.encryption = encryption;
      return recoveryKey ?? undefined;
    },
    async createRecoveryKey() {
      const recoveryKey = await run<string>('createRecoveryKey');
      if (options.encryption.recoveryKey) options.encryption = { recoveryKey };
      return recoveryKey;
    },
    async close() {
      isClosed = true;
      for (const reject of waiting) reject(stopped());
      const object = await core().catch(() => undefined);
      try {
        await Promise.allSettled([object?.run('close'), ...running]);
        return await object?.run<number>('countUnsent').catch(() => undefined);
      } finally {
        object?.free();
      }
    },
  };
}
