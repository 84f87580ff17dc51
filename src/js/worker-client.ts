// Starts the page's one storage worker, and passes writes to it.

import { ensureStarted } from './wasm.js';
import type { WorkerReply, WorkerTask } from './worker-protocol.js';

type Ask = (task: WorkerTask) => Promise<void>;
type Write = (path: string, at: number, bytes: Uint8Array<ArrayBuffer>) => Promise<void>;

/** A script that is not our worker loads without an error, and never answers. */
const START_LIMIT_MS = 30_000;

const workers = new Map<string | undefined, Promise<Ask>>();

export async function startWorker(workerUrl?: string): Promise<Write> {
  await running(workerUrl);
  return async (path, at, bytes) => (await running(workerUrl))({ path, at, bytes });
}

/** A worker that failed is forgotten, so that the next use tries again. */
function running(workerUrl: string | undefined): Promise<Ask> {
  let worker = workers.get(workerUrl);
  if (!worker) {
    const forget = (): void => void workers.delete(workerUrl);
    worker = (workerUrl === undefined ? launchOwn(forget) : launch(workerUrl, forget)).catch((cause: unknown) => {
      forget();
      const advice = "serve this version's chatkeep/worker.js from the page's origin, and pass its address as workerUrl";
      throw new Error(`the storage worker did not start; ${advice}`, { cause });
    });
    workers.set(workerUrl, worker);
  }
  return worker;
}

async function launchOwn(onDeath: () => void): Promise<Ask> {
  try {
    return await launch(new URL('./worker.js', import.meta.url), onDeath);
  } catch {
    // The file is on another origin, or a bundler left it behind.
    const { default: source } = await import('#worker-source');
    const url = URL.createObjectURL(new Blob([source], { type: 'text/javascript' }));
    return launch(url, onDeath).finally(() => URL.revokeObjectURL(url));
  }
}

async function launch(url: string | URL, onDeath: () => void): Promise<Ask> {
  const worker = new Worker(url);
  const waiting = new Map<number, (failure?: Error) => void>();
  let asked = 0;

  const ask: Ask = (task) =>
    new Promise((resolve, reject) => {
      const id = asked++;
      worker.postMessage({ id, task }, 'bytes' in task ? [task.bytes.buffer] : []);
      waiting.set(id, (failure) => (failure ? reject(failure) : resolve()));
    });
  const stop = (reason: string): void => {
    worker.terminate();
    for (const settle of waiting.values()) settle(new Error(reason));
  };
  worker.onmessage = ({ data: { id, failure } }: MessageEvent<WorkerReply>) => {
    waiting.get(id)?.(failure && new DOMException(failure.message, failure.name));
    waiting.delete(id);
  };
  let started = false;
  worker.onerror = (event) => {
    event.preventDefault();
    if (started) onDeath();
    stop(event.message || 'the worker script was blocked or not found');
  };

  const timer = setTimeout(stop, START_LIMIT_MS, 'the worker did not answer');
  try {
    await ask({ module: ensureStarted() });
  } catch (error) {
    worker.terminate();
    throw error;
  } finally {
    clearTimeout(timer);
  }
  started = true;
  return ask;
}
