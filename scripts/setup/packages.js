import { existsSync, readFileSync } from 'node:fs';
import { run } from '../command.js';
import { withLock } from '../lock.js';
import { inProject } from '../paths.js';
import { report } from '../report.js';

/**
 * @param {string} lockFile
 * @returns {Record<string, { version: string, optional?: boolean }>}
 */
const packagesIn = (lockFile) => JSON.parse(readFileSync(lockFile, 'utf8')).packages;

function areInstalled() {
  // npm writes this record last, so an interrupted install has none.
  const record = inProject('node_modules/.package-lock.json');
  if (!existsSync(record)) return false;
  const installed = packagesIn(record);
  return Object.entries(packagesIn(inProject('package-lock.json'))).every(
    ([path, { version, optional }]) => path === '' || optional || installed[path]?.version === version,
  );
}

/** Makes node_modules match package-lock.json. Nothing that this file imports may need a package. */
export async function installPackages() {
  if (areInstalled()) return;
  await withLock(inProject('target/packages.lock'), async () => {
    if (areInstalled()) return;
    report('Installing the npm packages');
    // Without scripts, or `prepare` would start a second build. The rest undoes flags of an outer npm.
    await run('npm', ['ci', '--ignore-scripts', '--include=dev', '--dry-run=false', '--global=false']);
  });
}
