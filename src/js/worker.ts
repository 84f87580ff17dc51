// The storage worker. Its first message brings the compiled module; each later one is a write.

import instantiate, { writeDurably } from '#wasm';
import type { WorkerReply, WorkerRequest } from './worker-protocol.js';

addEventListener('message', async ({ data: { id, task } }: MessageEvent<WorkerRequest>) => {
  const reply: WorkerReply = { id };
  try {
    if ('module' in task) await instantiate({ module_or_path: task.module });
    else await writeDurably(task.path, task.at, task.bytes);
  } catch (error) {
    const { name, message } = error as Error;
    reply.failure = { name, message };
  }
  postMessage(reply);
});
