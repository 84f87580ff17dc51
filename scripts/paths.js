import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

export const projectRoot = resolve(import.meta.dirname, '..');

/** Tools and the model live outside the checkout, so that every clone shares them. */
export const cacheRoot = resolve(
  process.env.CHATKEEP_CACHE || join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'chatkeep'),
);

export const cargoHome = process.env.CARGO_HOME || join(homedir(), '.cargo');

/** @param {string[]} segments */
export function inProject(...segments) {
  return resolve(projectRoot, ...segments);
}
