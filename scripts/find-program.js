import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, join, resolve, sep } from 'node:path';

/** @param {string} path */
function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/**
 * The full path of the first of `names` that can be run. A name is a path, or is looked up on PATH.
 * @param {string[]} names
 * @param {NodeJS.ProcessEnv} [env]
 * @returns {string | undefined}
 */
export function findProgram(names, env = process.env) {
  const directories = (env.PATH ?? '').split(delimiter).filter(Boolean);
  return names
    .flatMap((name) => (name.includes(sep) ? [name] : directories.map((directory) => join(directory, name))))
    .map((path) => resolve(path))
    .find(isExecutable);
}

/**
 * A copy of `env` in which the programs of `directory` are found first.
 * @param {NodeJS.ProcessEnv} env
 * @param {string} directory
 * @returns {NodeJS.ProcessEnv}
 */
export function withOnPath(env, directory) {
  return { ...env, PATH: [directory, env.PATH].filter(Boolean).join(delimiter) };
}
