import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';

// A group of its own does not get the terminal's signals, and their default action skips `exit`.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
}

/** Starts a program in a new process group. File descriptors 3 and 4 are pipes. */
export function startGroup(program, args, env) {
  const child = spawn(program, args, { detached: true, env, stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe'] });
  let output = '';
  child.stderr.on('data', (text) => (output = (output + text).slice(-2000)));
  // A kill resets the pipes.
  for (const pipe of child.stdio.slice(2)) pipe.on('error', () => undefined);
  const ended = once(child, 'exit').then(([status, signal]) => `${program} ended with ${signal ?? status}\n${output}`);

  let wasSignalled = false;
  function signalAll(signal = 'SIGKILL') {
    // Later, the id may be another group's.
    if (wasSignalled) return;
    wasSignalled = true;
    try {
      process.kill(-child.pid, signal);
    } catch (error) {
      if (error.code !== 'ESRCH') throw error;
    }
  }
  const onExit = () => signalAll();
  process.once('exit', onExit);

  return {
    pipes: child.stdio.slice(3),
    /** Resolves a report if it ends by itself. */
    died: new Promise((resolve) => ended.then((report) => wasSignalled || resolve(report))),
    async kill(signal) {
      signalAll(signal);
      process.off('exit', onExit);
      await ended;
      for (const pipe of child.stdio.slice(2)) pipe.destroy();
    },
  };
}
