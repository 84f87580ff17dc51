import { readFileSync, rmSync } from 'node:fs';
import { parse } from 'smol-toml';
import { outputOf, run } from '../command.js';
import { cargoHome, inProject } from '../paths.js';
import { toolchainEnv } from '../setup/toolchain.js';
import { trimGlue } from './glue.js';
import { pack } from './pack.js';

/** @typedef {'engine' | 'search' | 'transfer' | 'sealing' | 'sync'} Feature */

const { build: settings, features } =
  /** @type {{ build: Record<string, string | boolean>, features: Record<Feature, { 'out-dir': string }> }} */ (
    parse(readFileSync(inProject('wasm-pack.toml'), 'utf8'))
  );

export const FEATURES = /** @type {Feature[]} */ (Object.keys(features));

/**
 * What wasm-pack writes, and the packed file that is embedded.
 * @param {Feature} feature
 */
export function wasmOutput(feature) {
  const directory = features[feature]['out-dir'];
  const stem = inProject(directory, String(settings['out-name']));
  return { directory, glue: `${stem}.js`, binary: `${stem}_bg.wasm`, packed: `${stem}.packed` };
}

/**
 * Source paths end up in the binary's panic locations. The crate's own are relative already.
 * @param {NodeJS.ProcessEnv} env
 */
function rustFlagsHidingPaths(env) {
  const inherited = env.CARGO_ENCODED_RUSTFLAGS?.split('\x1f') ?? env.RUSTFLAGS?.split(/\s+/) ?? [];
  return [
    ...inherited.filter(Boolean),
    `--remap-path-prefix=${cargoHome}=/cargo`,
    `--remap-path-prefix=${outputOf('rustc', ['--print', 'sysroot'], env)}=/rust`,
  ].join('\x1f');
}

/** @param {Feature} feature */
export async function compileWasm(feature) {
  const tools = await toolchainEnv();
  const env = { ...tools, CARGO_ENCODED_RUSTFLAGS: rustFlagsHidingPaths(tools) };
  /** @type {Record<string, string | boolean>} */
  const options = { ...settings, ...features[feature] };
  const flags = Object.entries(options)
    .filter(([, value]) => value !== false)
    .map(([key, value]) => (value === true ? `--${key}` : `--${key}=${value}`));
  // wasm-pack leaves old snippets behind.
  rmSync(inProject(wasmOutput(feature).directory), { recursive: true, force: true });
  const cargoFlags = ['--', '--no-default-features', '--features', feature];
  await run('wasm-pack', ['build', ...flags, ...cargoFlags], { env });
  trimGlue(wasmOutput(feature).glue);
  await pack(wasmOutput(feature).binary, wasmOutput(feature).packed, env);
}
