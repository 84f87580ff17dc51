import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { inProject } from '../../scripts/paths.js';

/** Runs what `npm start` runs, on any free port unless `env` says otherwise, and resolves once it prints its address. */
export async function startDemo(env = {}) {
  const child = spawn(process.execPath, [inProject('scripts/run.js'), 'start'], {
    env: { ...process.env, CHATKEEP_ENDPOINT: '', CHATKEEP_MODEL: '', PORT: '0', ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const exited = once(child, 'exit');
  let log = '';
  child.stderr.on('data', (text) => (log += text));

  for await (const line of createInterface(child.stdout)) {
    const url = line.match(/http:\S+/)?.[0];
    if (!url) continue;
    return {
      url,
      offeredModel: async () => (await fetch(`${url}model.json`)).json(),
      async interrupt() {
        child.kill('SIGINT');
        await exited;
      },
    };
  }
  if (!child.stderr.closed) await once(child.stderr, 'close');
  throw new Error(`The demo did not start:\n${log}`);
}
