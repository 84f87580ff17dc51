import { join } from 'node:path';
import { run } from '../command.js';
import { findProgram } from '../find-program.js';
import { Failure } from '../report.js';
import { cached } from './cache.js';
import { fromFirstSource } from './sources.js';

/**
 * Installs conda-forge packages as the cache entry `name`, and gives the directory of their programs.
 * @param {string} name
 * @param {string[]} packages
 */
export async function fromCondaForge(name, packages) {
  const prefix = await cached(name, async (directory) => {
    const conda = findProgram(['micromamba', 'mamba', 'conda']);
    if (!conda) throw new Failure('none of micromamba, mamba and conda is on PATH');
    await run(conda, [
      'create',
      '--yes',
      '--prefix',
      directory,
      '--override-channels',
      '-c',
      'conda-forge',
      ...packages,
    ]);
  });
  return join(prefix, 'bin');
}

/**
 * Gives the path of a program that is on PATH, or else installs its conda-forge package.
 * @param {{ program: string, condaPackage: string }} wanted
 */
export async function programOf({ program, condaPackage }) {
  const install = () => fromCondaForge(condaPackage.replace('=', '-'), [condaPackage]);
  const advice = `Install micromamba, or put ${program} on PATH.`;
  return findProgram([program]) ?? join(await fromFirstSource(program, { 'conda-forge': install }, advice), program);
}
