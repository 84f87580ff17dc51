import { readFileSync } from 'node:fs';
import { parse } from 'smol-toml';
import { outputOf } from '../command.js';
import { inProject } from '../paths.js';

/** @param {string} file */
const readToml = (file) => parse(readFileSync(inProject(file), 'utf8'));

const manifest = /** @type {{ 'rust-version': string }} */ (readToml('Cargo.toml').package);
const lockedCrates = /** @type {{ name: string, version: string }[]} */ (readToml('Cargo.lock').package);

/** What set-up installs. */
export const pinned = {
  rust: '1.96.0',
  wasmPack: '0.14.0',
  binaryen: '121',
  wasmBindgen: String(lockedCrates.find(({ name }) => name === 'wasm-bindgen')?.version),
  llamaCpp: '9222',
  minio: '2025.01.20.14.49.07',
  seaweedFs: '4.18',
  nginx: '1.31.1',
  python: '3.11',
};

/** The oldest Rust that set-up uses if it is already there. */
export const oldestRust = manifest['rust-version'];

/**
 * The version that `program --version` prints, or undefined if it does not run.
 * @param {string} program
 * @param {NodeJS.ProcessEnv} [env]
 */
export function versionOf(program, env) {
  return outputOf(program, ['--version'], env)?.match(/(?:^\S+|version:?) (\d+(?:\.\d+)*)/m)?.[1];
}

/**
 * @param {string | undefined} version
 * @param {string} oldest
 */
export function isAtLeast(version, oldest) {
  return version !== undefined && version.localeCompare(oldest, 'en', { numeric: true }) >= 0;
}
