// Starts one of the package's workers.

import { type Call, type Methods, connect } from './remote-calls.js';

/** A script that is not our worker loads without an error, and never answers. */
const START_LIMIT_MS = 30_000;

export interface WorkerPlan {
  /** Where the app serves it. Without this, the two after it are tried. */
  given: string | URL | undefined;
  beside(): URL;
  source(): Promise<{ default: string }>;
  module: WebAssembly.Module;
  methods: Methods;
  onDeath(): void;
}

export async function launchWorker(plan: WorkerPlan): Promise<Call> {
  if (plan.given !== undefined) return launch(plan.given, plan);
  try {
    return await launch(plan.beside(), plan);
  } catch {
    // The file is on another origin, or a bundler left it behind.
    const url = URL.createObjectURL(new Blob([(await plan.source()).default], { type: 'text/javascript' }));
    return launch(url, plan).finally(() => URL.revokeObjectURL(url));
  }
}

async function launch(url: string | URL, { module, methods, onDeath }: WorkerPlan): Promise<Call> {
  const worker = new Worker(url);
  const { call, receive, fail } = connect((envelope) => worker.postMessage(envelope), methods);
  let started = false;
  worker.onmessage = ({ data }) => receive(data);
  worker.onerror = (event) => {
    event.preventDefault();
    worker.terminate();
    if (started) onDeath();
    fail(event.message || 'the worker script was blocked or not found');
  };

  const timer = setTimeout(fail, START_LIMIT_MS, 'the worker did not answer');
  try {
    await call('start', module);
  } catch (error) {
    worker.terminate();
    throw error;
  } finally {
    clearTimeout(timer);
  }
  started = true;
  return call;
}
