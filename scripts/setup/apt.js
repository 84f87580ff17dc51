import { join } from 'node:path';
import { run } from '../command.js';
import { findProgram } from '../find-program.js';
import { withLock } from '../lock.js';
import { cacheRoot } from '../paths.js';
import { report } from '../report.js';

export const isRoot = process.getuid?.() === 0;

/**
 * Installs a package of the distribution if it is missing, but only as root and where there is apt.
 * @param {string} debianPackage
 * @param {() => unknown} isPresent
 */
export async function tryApt(debianPackage, isPresent) {
  if (isPresent() || !isRoot || !findProgram(['apt-get'])) return;
  await withLock(join(cacheRoot, 'apt.lock'), async () => {
    if (isPresent()) return;
    report(`Installing ${debianPackage} with apt`);
    const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
    await run('apt-get', ['update', '-qq'], { env });
    await run('apt-get', ['install', '-y', '-q', '--no-install-recommends', debianPackage], { env });
  });
}
