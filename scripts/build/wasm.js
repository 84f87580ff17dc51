import { readFileSync, rmSync } from 'node:fs';
import { parse } from 'smol-toml';
import { outputOf, run } from '../command.js';
import { cargoHome, inProject } from '../paths.js';
import { toolchainEnv } from '../setup/toolchain.js';

const settings = /** @type {{ 'out-dir': string, 'out-name': string } & Record<string, string | boolean>} */ (
  parse(readFileSync(inProject('wasm-pack.toml'), 'utf8')).build
);

/** What wasm-pack writes. */
export const wasmOutput = {
  directory: settings['out-dir'],
  glue: inProject(settings['out-dir'], `${settings['out-name']}.js`),
  binary: inProject(settings['out-dir'], `${settings['out-name']}_bg.wasm`),
};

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

export async function compileWasm() {
  const env = await toolchainEnv();
  const flags = Object.entries(settings)
    .filter(([, value]) => value !== false)
    .map(([key, value]) => (value === true ? `--${key}` : `--${key}=${value}`));
  // wasm-pack leaves old snippets behind.
  rmSync(inProject(wasmOutput.directory), { recursive: true, force: true });
  await run('wasm-pack', ['build', ...flags], { env: { ...env, CARGO_ENCODED_RUSTFLAGS: rustFlagsHidingPaths(env) } });
}
