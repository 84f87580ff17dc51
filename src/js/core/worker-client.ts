// Keeps the page's one storage worker, and passes writes to it.

import type { Call } from './remote-calls.js';
import { ensureStarted } from './wasm.js';
import { launchWorker } from './worker-launch.js';

/** The file must have from `least` to `most` bytes. */
type Write = (path: string, at: number, bytes: Uint8Array, least: number, most: number) => Promise<unknown>;

const workers = new Map<string | undefined, Promise<Call>>();

/** How long a flush may keep the worker from answering: this, and more for a large write. */
const PATIENCE_MS = 5000;
const SLOWEST_BYTES_PER_MS = 2000;
const MAX_DEATHS = 2;
/** The browser takes a moment to close a dead worker's file. */
const [CLOSING_TRIES, CLOSING_PAUSE_MS] = [50, 100];

let bytesUnderWay = 0;

export async function startWorker(workerUrl?: string): Promise<Write> {
  await running(workerUrl);
  return async (path, at, bytes, least, most) => {
    bytesUnderWay += bytes.length;
    try {
      // A worker that died may have done any part of the write. Doing it again gives the same file.
      for (let deaths = 0, pauses = 0; ;) {
        const worker = running(workerUrl);
        const call = await worker;
        try {
          return await call(
            'write',
            path,
            at,
            bytes,
            deaths ? at : least,
            deaths ? Math.max(most, at + bytes.length) : most,
          );
        } catch (error) {
          if (workers.get(workerUrl) !== worker && ++deaths <= MAX_DEATHS) continue;
          if (!deaths || (error as Error).name !== 'NoModificationAllowedError' || ++pauses > CLOSING_TRIES)
            throw error;
          await new Promise((resolve) => setTimeout(resolve, CLOSING_PAUSE_MS));
        }
      }
    } finally {
      bytesUnderWay -= bytes.length;
    }
  };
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
      start: [ensureStarted()],
      methods: {},
      patience: () => PATIENCE_MS + bytesUnderWay / SLOWEST_BYTES_PER_MS,
      onDeath: forget,
    }).catch((cause: unknown) => {
      forget();
      const advice =
        "serve this version's chatkeep/worker.js from the page's origin, and pass its address as workerUrl";
      throw new Error(`the storage worker did not start; ${advice}`, { cause });
    });
  workers.set(workerUrl, worker);
  return worker;
}
