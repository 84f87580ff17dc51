// Starts the package's worker, and notices when it has died.

import { ensureStarted } from '../core/wasm.js';
import { type Call, type Methods, connect } from './remote-calls.js';

/** A script that is not our worker loads without an error, and never answers. */
const START_LIMIT_MS = 30_000;

const PING_EVERY_MS = 1000;

export interface WorkerPlan {
  methods: Methods;
  /** For how many milliseconds it may be too busy to answer. After that it counts as dead. */
  patience(): number;
  onDeath(): void;
}

/** `given` is where the app serves the worker's script. */
export async function launchWorker(given: string | undefined, plan: WorkerPlan): Promise<Call> {
  if (!('Worker' in globalThis)) throw new Error('there are no workers here');
  if (given !== undefined) return launch(given, plan);
  try {
    return await launch(new URL('./worker.js', import.meta.url), plan);
  } catch {
    // The file is on another origin, or a bundler left it behind.
    const { default: source } = await import('#worker-source');
    const url = URL.createObjectURL(new Blob([source], { type: 'text/javascript' }));
    return launch(url, plan).finally(() => URL.revokeObjectURL(url));
  }
}

async function launch(url: string | URL, { methods, patience, onDeath }: WorkerPlan): Promise<Call> {
  const worker = new Worker(url);
  const { call, receive, fail } = connect((envelope) => worker.postMessage(envelope), methods);
  let [started, unanswered] = [false, 0];
  function die(reason: string): void {
    worker.terminate();
    if (started) onDeath();
    started = false;
    fail(reason);
  }
  worker.onmessage = ({ data }) => {
    unanswered = 0;
    void receive(data);
  };
  worker.onerror = (event) => {
    event.preventDefault();
    die(event.message || 'the worker script was blocked or not found');
  };

  const timer = setTimeout(fail, START_LIMIT_MS, 'the worker did not answer');
  try {
    // The worker's script loads while the engine is unpacked. A worker of another version gives another answer.
    if ((await call('start', ensureStarted())) !== true)
      throw new Error('the script is not the worker of this version');
  } catch (error) {
    worker.terminate();
    throw error;
  } finally {
    clearTimeout(timer);
  }
  started = true;

  // A worker can end without an event. Pings are counted, and not time, since the page too may be stopped.
  let [waiting, watch] = [0, 0];
  function ping(): void {
    if (unanswered++ * PING_EVERY_MS >= patience()) die('the worker stopped answering');
    else call('ping').catch(() => undefined);
  }
  return async (method, ...args) => {
    if (!started) throw new Error('the worker has ended');
    if (waiting++ === 0) watch = setInterval(ping, PING_EVERY_MS);
    try {
      return await call(method, ...args);
    } finally {
      if (--waiting === 0) clearInterval(watch);
    }
  };
}
