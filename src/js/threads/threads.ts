// The places where stores and add-ons run: the tab's worker, or this thread.

import { publish } from '../core/changes.js';
import { type AddOnCode, serve } from '../worker/server.js';
import { launchWorker } from './launch.js';
import type { Call, Methods } from './remote-calls.js';

/** A part of the wasm that is loaded on demand. */
export interface AddOn {
  name: 'search' | 'transfer' | 'sealing' | 'sync';
  /** The add-on's packed wasm, in base64. */
  wasm(): Promise<{ default: string }>;
  /** The add-on's scripts, which the worker has already. */
  code(): Promise<AddOnCode>;
}

export interface Thread {
  call: Call;
  isGone: boolean;
  /** The add-ons that it has, or is loading. */
  addOns: Map<string, Promise<unknown>>;
  /** The size of the writes that it is working on. */
  bytesUnderWay: number;
}

/** How long a flush may keep the worker from answering: this, and more for a large write. */
const PATIENCE_MS = 5000;
const SLOWEST_BYTES_PER_MS = 2000;
/** Indexing, importing or comparing a very large chat is one long task. */
const ADD_ON_PATIENCE_MS = 120_000;

/** What the objects in a thread may ask of the page, by their numbers. */
export const callbacks = /* @__PURE__ */ new Map<number, Methods>();

const workers = /* @__PURE__ */ new Map<string | undefined, Promise<Thread>>();
let own: Thread | undefined;

const pageMethods: Methods = {
  publish,
  callback: (id: number, method: string, ...args: never[]) => callbacks.get(id)?.[method]?.(...args),
  // A store that is in the page is lent to the add-ons in the worker.
  lent: (method: string, ...args: unknown[]) => thisThread().call(method, ...args),
};

const threadOf = (call: Call): Thread => ({ call, isGone: false, addOns: new Map(), bytesUnderWay: 0 });
const callOf =
  (methods: Methods): Call =>
  async (method, ...args) =>
    methods[method]?.(...(args as never[])) as never;

export function thisThread(): Thread {
  const call = callOf(pageMethods);
  return (own ??= threadOf(callOf(serve({ call, tell: (...message) => void call(...message) }))));
}

/** A worker that has failed is forgotten, so that the next use tries again. */
export function workerAt(url: string | undefined): Promise<Thread> {
  const worker = workers.get(url) ?? startWorker(url);
  workers.set(url, worker);
  return worker;
}

async function startWorker(url: string | undefined): Promise<Thread> {
  function patience(): number {
    const hasLongTasks = [...thread.addOns.keys()].some((name) => name !== 'sealing');
    return (hasLongTasks ? ADD_ON_PATIENCE_MS : PATIENCE_MS) + thread.bytesUnderWay / SLOWEST_BYTES_PER_MS;
  }
  function onDeath(): void {
    thread.isGone = true;
    workers.delete(url);
    void own?.call('takeBackLocks');
  }
  const call = await launchWorker(url, { methods: pageMethods, patience, onDeath }).catch((cause: unknown) => {
    workers.delete(url);
    const advice = "serve this version's chatkeep/worker.js from the page's origin, and pass its address as workerUrl";
    throw new Error(`the storage worker did not start; ${advice}`, { cause });
  });
  const thread = threadOf(call);
  return thread;
}

export function loadAddOn(thread: Thread, { name, wasm, code }: AddOn): Promise<unknown> {
  async function load(): Promise<unknown> {
    const [packed, unpacker, scripts] = await Promise.all([
      wasm(),
      import('#unpacker-base64'),
      thread === own ? code() : undefined,
    ]);
    return thread.call('load', name, packed.default, unpacker.default, scripts);
  }
  const loading =
    thread.addOns.get(name) ??
    load().catch((error: unknown) => {
      thread.addOns.delete(name);
      throw error;
    });
  thread.addOns.set(name, loading);
  return loading;
}
