import { join } from 'node:path';
import { run } from '../command.js';
import { findProgram, withOnPath } from '../find-program.js';
import { Failure } from '../report.js';
import { cached, findCached } from './cache.js';
import { fromCondaForge } from './conda.js';
import { rustEnv } from './rust.js';
import { fromFirstSource } from './sources.js';
import { isAtLeast, pinned, versionOf } from './versions.js';

/**
 * @typedef {object} Tool
 * @property {string} program
 * @property {string} version What is installed when the one on PATH will not do.
 * @property {(found: string | undefined, version: string) => boolean} accepts
 * @property {Record<string, (entry: string, env: NodeJS.ProcessEnv) => Promise<string>>} sources Each gives a directory of programs.
 */

/**
 * @param {string} crate
 * @returns {Tool['sources'][string]}
 */
const fromCargo = (crate) => async (entry, env) => {
  // These tools run for a second per build, so optimising them would never pay back.
  const root = await cached(entry, (directory) =>
    run('cargo', ['install', crate, '--locked', '--debug', '--root', directory], {
      env: { ...env, CARGO_PROFILE_DEV_DEBUG: 'false' },
    }),
  );
  return join(root, 'bin');
};

/**
 * @param {string} name
 * @returns {Tool['sources'][string]}
 */
const fromNpm = (name) => async (entry) => {
  const flags = ['--global', '--ignore-scripts', '--dry-run=false'];
  const prefix = await cached(entry, (directory) => run('npm', ['install', name, '--prefix', directory, ...flags]));
  return join(prefix, 'bin');
};

/** @type {Tool[]} */
const TOOLS = [
  {
    program: 'wasm-pack',
    version: pinned.wasmPack,
    accepts: isAtLeast,
    sources: {
      'conda-forge': (entry) => fromCondaForge(entry, [`wasm-pack=${pinned.wasmPack}`]),
      cargo: fromCargo(`wasm-pack@${pinned.wasmPack}`),
    },
  },
  {
    program: 'wasm-opt',
    version: pinned.binaryen,
    accepts: isAtLeast,
    sources: {
      'conda-forge': (entry) => fromCondaForge(entry, [`binaryen=${pinned.binaryen}`]),
      npm: fromNpm(`binaryen@${pinned.binaryen}.0.0`),
    },
  },
  {
    program: 'wasm-bindgen',
    version: pinned.wasmBindgen,
    // It reads a private format that the crate writes, so the two must match.
    accepts: (found, version) => found === version,
    sources: { cargo: fromCargo(`wasm-bindgen-cli@${pinned.wasmBindgen}`) },
  },
];

/**
 * @param {Tool} tool
 * @param {NodeJS.ProcessEnv} env
 */
async function withTool({ program, version, accepts, sources }, env) {
  if (accepts(versionOf(program, env), version)) return env;
  const entry = `${program}-${version}`;
  const installed = findCached(entry);
  if (installed) return withOnPath(env, join(installed, 'bin'));
  const attempts = Object.entries(sources).map(([source, install]) => [source, () => install(entry, env)]);
  const advice = `Put ${program} ${version} on PATH.`;
  return withOnPath(env, await fromFirstSource(program, Object.fromEntries(attempts), advice));
}

/**
 * An environment with Rust and the wasm tools on PATH. Whatever is missing is installed.
 * @param {{ linters?: boolean }} [needs]
 * @returns {Promise<NodeJS.ProcessEnv>}
 */
export async function toolchainEnv({ linters = false } = {}) {
  let env = await rustEnv(linters);
  if (!findProgram(['cc'], env)) {
    throw new Failure(
      'Rust needs a C linker named cc. On Debian: apt-get install build-essential. On macOS: xcode-select --install.',
    );
  }
  for (const tool of TOOLS) env = await withTool(tool, env);
  return env;
}
