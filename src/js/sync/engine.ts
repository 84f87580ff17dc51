// Runs sync's wasm, and lends it the store and the remote.

import type { StorageCore } from '#wasm';
import base64 from '#sync-wasm-base64';
import { publish, subscribe } from '../core/changes.js';
import { compileEmbedded } from '../core/wasm.js';
import { type Call, type Methods, connect } from '../core/remote-calls.js';
import { launchWorker } from '../core/worker-launch.js';
import { type LentMethod, lend } from '../storage/lent.js';
import type { ChatkeepError } from '../types/errors.js';
import type { ChangeListener } from '../types/storage.js';
import type { Remote, SyncOptions } from '../types/sync.js';
import { coded, stopped, syncError } from './errors.js';

export interface Report {
  hasMore: boolean;
  hasPulled: boolean;
}

export interface Engine {
  /** One at a time. Without `polls`, it makes no request unless there is something to send. */
  exchange(polls: boolean): Promise<Report>;
  /** Fails the requests under way, and resolves when the exchange has ended. */
  close(): Promise<void>;
}

export interface EngineEvents {
  onChange(): void;
  onProgress(done: number, total: number): void;
}

const NOTE_PREFIX = 'memory-';

let compiled: Promise<WebAssembly.Module> | undefined;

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

async function launch(
  methods: Methods,
  { workerUrl }: SyncOptions,
  signal: AbortSignal,
  onDeath: () => void,
): Promise<Call> {
  const module = await (compiled ??= compileEmbedded(base64));
  try {
    return await launchWorker({
      given: workerUrl,
      beside: () => new URL('./sync-worker.js', import.meta.url),
      source: () => import('#sync-worker-source'),
      start: [module],
      methods,
      // Comparing a very large chat is one long task.
      patience: () => 120_000,
      onDeath,
      signal,
    });
  } catch (error) {
    if (workerUrl !== undefined) throw error;
    // For Node, and for a policy that allows no worker.
    const { serve } = await import('./server.js');
    const here = connect((envelope) => queueMicrotask(() => there(envelope)), methods);
    const there = serve((envelope) => queueMicrotask(() => here.receive(envelope)));
    await here.call('start', module);
    return here.call;
  }
}

export function startEngine(core: StorageCore, options: SyncOptions, { onChange, onProgress }: EngineEvents): Engine {
  const [ending, hasTabs] = [new AbortController(), core.backend !== 'memory'];
  const [changed, failures, waiting] = [
    new Set<string | null>(),
    new Map<string, ChatkeepError>(),
    new Set<(error: Error) => void>(),
  ];
  let [isOwn, isClosed] = [false, false];
  let running: Promise<Call> | undefined;
  let exchanging: Promise<unknown> | undefined;

  const hear: ChangeListener = ({ detail: { tableName, fileName } }) => {
    const isNote = tableName === 'memories' && fileName?.startsWith(NOTE_PREFIX);
    if (isOwn || !(isNote || tableName === 'chats' || tableName.endsWith('/about'))) return;
    changed.add(isNote ? (fileName?.slice(NOTE_PREFIX.length) ?? null) : fileName);
    onChange();
  };
  for (const end of ['', '#about']) subscribe(() => core.scope + end, hasTabs, hear, { signal: ending.signal });

  async function start(): Promise<Call> {
    const handle = core.lendBackend();
    let isLent = true;
    function takeBack(): void {
      if (isLent) handle.free();
      [isLent, running] = [false, undefined];
    }
    const methods: Methods = {
      backend: (method: LentMethod, ...args: unknown[]) =>
        isLent ? lend(handle)(method, ...args) : method === 'release' || Promise.reject(stopped()),
      publish(scopeEnd: string, change: Parameters<typeof publish>[1]) {
        isOwn = true;
        publish(core.scope + scopeEnd, change, hasTabs);
        isOwn = false;
      },
      remote: (...args: [keyof Remote, string, unknown, boolean]) =>
        new Promise((resolve, reject) => {
          if (isClosed) throw stopped();
          waiting.add(reject);
          ask(options.remote, ...args)
            .then(resolve, reject)
            .finally(() => waiting.delete(reject));
        }).catch((cause: unknown) => {
          // An error loses its cause on its way through the worker, so it is kept here.
          const error = coded(cause, 'SYNC_REMOTE_FAILED');
          failures.set(error.message, error);
          throw error;
        }),
      progress: onProgress,
    };
    ending.signal.addEventListener('abort', takeBack);
    try {
      const call = await launch(methods, options, ending.signal, takeBack);
      await call('open', options.encryption);
      return call;
    } catch (error) {
      takeBack();
      throw error;
    }
  }

  async function exchange(polls: boolean): Promise<Report> {
    const names = [...changed];
    changed.clear();
    failures.clear();
    try {
      return await (
        await (running ??= start())
      )<Report>('exchange', names, polls);
    } catch (error) {
      throw failures.get((error as Error).message) ?? coded(error, 'SYNC_STORAGE_FAILED');
    }
  }

  return {
    exchange: (polls) => (exchanging = exchange(polls)),
    async close() {
      isClosed = true;
      for (const reject of waiting) reject(stopped());
      await exchanging?.catch(() => undefined);
      await running?.then((call) => call('close')).catch(() => undefined);
      ending.abort();
    },
  };
}
