import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { after, before } from 'node:test';
import { inProject } from '../../scripts/paths.js';
import { freePort } from '../../scripts/ports.js';

/** Runs `npm run bucket` for the enclosing `describe`, and gives the fields that it says to fill in. */
export function useBucket() {
  const fields = {};
  let child, closed;
  before(async () => {
    const env = { ...process.env, PORT: String(await freePort()) };
    child = spawn(process.execPath, [inProject('scripts/run.js'), 'bucket'], {
      env,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    closed = once(child, 'close');
    for await (const line of createInterface(child.stdout)) {
      const [, label, value] = /^ {2}(.+?) {2,}(.+)$/.exec(line) ?? [];
      if (label) fields[label] = value;
      if (label === 'Secret key') return;
    }
    assert.fail('the bucket did not start');
  });
  after(() => (child.kill(), closed));
  return fields;
}
