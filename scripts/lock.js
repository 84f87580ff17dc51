import { linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { randomUUID } from 'node:crypto';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { report } from './report.js';

// No package does this for us: the lock also guards the installation of the packages.

const POLL_MS = 200;

/** @param {unknown} error */
const codeOf = (error) => /** @type {NodeJS.ErrnoException} */ (error).code;

/**
 * A hard link appears whole or not at all, so nobody reads a lock that has no owner yet.
 * @param {string} path
 */
function tryToTake(path) {
  const claim = `${path}.${randomUUID()}`;
  writeFileSync(claim, String(process.pid));
  try {
    linkSync(claim, path);
    return true;
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    throw error;
  } finally {
    rmSync(claim);
  }
}

/** @param {string} path */
function isAbandoned(path) {
  try {
    process.kill(Number(readFileSync(path, 'utf8')), 0);
    return false;
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
}

/**
 * Runs `work` while no other process holds the lock file `path`. A dead owner's lock is taken over.
 * @template T
 * @param {string} path
 * @param {() => T | Promise<T>} work
 * @returns {Promise<T>}
 */
export async function withLock(path, work) {
  mkdirSync(dirname(path), { recursive: true });
  let announced = false;
  while (!tryToTake(path)) {
    if (isAbandoned(path)) {
      // Checked again under a second lock, or a slow waiter could remove a quicker one's new lock.
      await withLock(`${path}.takeover`, () => isAbandoned(path) && rmSync(path));
      continue;
    }
    if (!announced) report(`Waiting for another run, which holds ${path}`);
    announced = true;
    await sleep(POLL_MS);
  }
  const release = () => rmSync(path, { force: true });
  process.once('exit', release);
  try {
    return await work();
  } finally {
    process.off('exit', release);
    release();
  }
}
