import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { withLock } from '../lock.js';
import { cacheRoot } from '../paths.js';
import { report } from '../report.js';

// Conda and Python environments cannot be moved, so an entry is built in place and marked last.
const MARKER = '.complete';

/**
 * The directory of a cache entry, if it was installed to the end.
 * @param {string} name
 */
export function findCached(name) {
  const directory = join(cacheRoot, name);
  return existsSync(join(directory, MARKER)) ? directory : undefined;
}

/**
 * The directory of a cache entry, which is installed first if no run has finished doing so.
 * @param {string} name Holds the version, so that a new pin gets a new entry.
 * @param {(directory: string) => Promise<void>} install Creates the directory.
 * @returns {Promise<string>}
 */
export async function cached(name, install) {
  const directory = join(cacheRoot, name);
  if (findCached(name)) return directory;
  await withLock(`${directory}.lock`, async () => {
    if (findCached(name)) return;
    report(`Installing ${name} in ${cacheRoot}`);
    rmSync(directory, { recursive: true, force: true });
    await install(directory);
    writeFileSync(join(directory, MARKER), '');
  });
  return directory;
}
