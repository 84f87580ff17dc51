import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inProject } from '../paths.js';

/**
 * The files at or under a path, relative to the project, in a fixed order.
 * @param {string} path
 * @returns {string[]}
 */
export function filesAt(path) {
  const stats = statSync(inProject(path), { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats ? [path] : [];
  return readdirSync(inProject(path))
    .sort()
    .flatMap((name) => filesAt(join(path, name)));
}

/** @param {string[]} paths */
function fingerprint(paths) {
  const hash = createHash('sha256');
  for (const file of paths.flatMap(filesAt)) {
    const content = readFileSync(inProject(file));
    hash.update(`${file}\0${content.length}\0`).update(content);
  }
  return hash.digest('hex');
}

/**
 * Runs `make` unless the inputs and the output are just as its last success left them.
 * @param {{ stamp: string, inputs: string[], output: string }} paths
 * @param {() => Promise<void>} make
 */
export async function unlessFresh({ stamp, inputs, output }, make) {
  const stampFile = inProject(stamp);
  // Taken first, so that an edit made during the build is built next time.
  const madeFrom = fingerprint(inputs);
  const state = () => `${madeFrom} ${fingerprint([output])}`;
  if (existsSync(stampFile) && readFileSync(stampFile, 'utf8') === state()) return;
  rmSync(stampFile, { force: true });
  await make();
  writeFileSync(stampFile, state());
}
