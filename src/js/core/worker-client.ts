// Keeps the page's one storage worker, and passes writes to it.

import type { Call } from './remote-calls.js';
import { ensureStarted } from './wasm.js';
import { launchWorker } from './worker-launch.js';

type Write = (path: string, at: number, bytes: Uint8Array) => Promise<unknown>;

const workers = new Map<string | undefined, Promise<Call>>();

export async function startWorker(workerUrl?: string): Promise<Write> {
  await running(workerUrl);
  return async (...write) => (await running(workerUrl))('write', ...write);
}

/** A worker that failed is forgotten, so that the next use tries again. */
function running(workerUrl: string | undefined): Promise<Call> {
  const forget = (): void => void workers.delete(workerUrl);
  const worker =
    workers.get(workerUrl) ??
    launchWorker({
      given: workerUrl,
      beside: () => new URL('./worker.js', import.meta.url),
      source: () => import('#worker-source'),
      module: ensureStarted(),
      methods: {},
      onDeath: forget,
    }).catch((cause: unknown) => {
      forget();
      const advice = "serve this version's chatkeep/worker.js from the page's origin, and pass its address as workerUrl";
      throw new Error(`the storage worker did not start; ${advice}`, { cause });
    });
  workers.set(workerUrl, worker);
  return worker;
}
