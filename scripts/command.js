import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { basename } from 'node:path';
import { projectRoot } from './paths.js';
import { Failure } from './report.js';

/** @param {import('node:child_process').ChildProcess} child */
export function endWithThisProcess(child) {
  const end = () => child.kill();
  process.once('exit', end);
  child.once('close', () => process.off('exit', end));
}

/**
 * Runs a program to its end, and rejects unless it succeeds. Its output goes to stderr unless
 * `stdio` says otherwise, because `npm pack --json` shares our stdout.
 * @param {string} program
 * @param {string[]} args
 * @param {import('node:child_process').SpawnOptions} [options]
 */
export async function run(program, args, options = {}) {
  const child = spawn(program, args, { cwd: projectRoot, stdio: ['ignore', 2, 2], ...options });
  endWithThisProcess(child);
  const [status, signal] = await once(child, 'exit').catch((/** @type {Error} */ cause) => {
    throw new Failure(`Could not run ${program}: ${cause.message}`, { cause });
  });
  if (status !== 0) {
    throw new Failure(`\`${[basename(program), ...args].join(' ')}\` ended with ${signal ?? `status ${status}`}.`);
  }
}

/**
 * What a quick query prints, or undefined if the program is missing or fails.
 * @param {string} program
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 * @returns {string | undefined}
 */
export function outputOf(program, args, env = process.env) {
  const { status, stdout, stderr } = spawnSync(program, args, {
    cwd: projectRoot,
    env,
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  return status === 0 ? (stdout || stderr).trim() : undefined;
}
