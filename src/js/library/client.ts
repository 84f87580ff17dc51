// Loads the library's wasm on first use, and lends it the back ends of the page's stores.

import type { BackendHandle } from '#wasm';
import { publish } from '../core/changes.js';
import { compileEmbedded } from '../core/wasm.js';
import { type Call, type Methods, connect } from '../core/remote-calls.js';
import { type DBOPFS, coreOf } from '../core/storage.js';
import { launchWorker } from '../core/worker-launch.js';
import type { Part } from './server.js';

type AnyMethod = (...args: unknown[]) => unknown;

/** What the library's wasm may ask for, by the number of a library or of a restore. */
const stores = new Map<number, { storage: DBOPFS; backend?: BackendHandle }>();
export const attachmentReaders = new Map<number, (id: string) => Promise<Uint8Array | undefined>>();
export const exportReaders = new Map<number, (start: string) => Promise<Uint8Array | string | undefined>>();

let issued = 0;
/** The worker, the part that it started with, and its change to the whole library. */
let running: { call: Promise<Call>; part: Part; change?: Promise<unknown> } | undefined;

export const newNumber = (): number => ++issued;

const methods: Methods = {
  backend(id: number, method: keyof BackendHandle, ...args: unknown[]) {
    const store = stores.get(id);
    const backend = store && (store.backend ??= coreOf(store.storage)?.lendBackend());
    // A lock may be let go after its library was closed.
    if (!backend && method !== 'release') throw new Error('the library was closed');
    return backend && (backend[method] as AnyMethod)(...args);
  },
  publish(id: number, scopeEnd: string, change: Parameters<typeof publish>[1]) {
    const storage = stores.get(id)?.storage;
    if (storage) publish(coreOf(storage)?.scope + scopeEnd, change, storage.backend !== 'memory');
  },
  attachment: (job: number, id: string) => attachmentReaders.get(job)?.(id),
  exportFile: (job: number, start: string) => exportReaders.get(job)?.(start),
};

function takeBack(store: { backend?: BackendHandle } | undefined): void {
  store?.backend?.free();
  delete store?.backend;
}

export function openLibrary(storage: DBOPFS): number {
  const id = newNumber();
  stores.set(id, { storage });
  return id;
}

export function closeLibrary(id: number): void {
  tell('close', id);
  takeBack(stores.get(id));
  stores.delete(id);
}

/** Does nothing unless the wasm is running already. */
export function tell(method: string, ...args: unknown[]): void {
  running?.call.then((call) => call(method, ...args)).catch(() => undefined);
}

export async function connected(workerUrl: string | URL | undefined, part: Part): Promise<Call> {
  const own = (running ??= { call: start(workerUrl, part), part });
  const call = await own.call.catch((error: unknown) => {
    if (running === own) running = undefined;
    throw error;
  });
  if (part === 'library' && own.part !== part) {
    own.change ??= compiled(part).then((module) => call('start', module, part));
    await own.change.catch((error: unknown) => {
      delete own.change;
      throw error;
    });
  }
  return call;
}

async function compiled(part: Part): Promise<WebAssembly.Module> {
  const { default: base64 } = await (part === 'library'
    ? import('#library-wasm-base64')
    : import('#catalogue-wasm-base64'));
  return compileEmbedded(base64);
}

async function start(workerUrl: string | URL | undefined, part: Part): Promise<Call> {
  const module = await compiled(part);
  try {
    return await launchWorker({
      given: workerUrl,
      beside: () => new URL('./library-worker.js', import.meta.url),
      source: () => import('#library-worker-source'),
      start: [module, part],
      methods,
      // Indexing or importing a very large chat is one long task.
      patience: () => 120_000,
      onDeath() {
        running = undefined;
        stores.forEach(takeBack);
      },
    });
  } catch (error) {
    if (workerUrl !== undefined) throw error;
    return startHere(module, part);
  }
}

/** For Node, and for a policy that allows no worker. */
async function startHere(module: WebAssembly.Module, part: Part): Promise<Call> {
  const { serve } = await import('./server.js');
  const here = connect((envelope) => queueMicrotask(() => there(envelope)), methods);
  const there = serve((envelope) => queueMicrotask(() => here.receive(envelope)));
  await here.call('start', module, part);
  return here.call;
}
