// The formatters: rustfmt for every crate, and Prettier for all JavaScript and TypeScript.
import { PACKER } from './build/pack.js';
import { run } from './command.js';
import { inProject } from './paths.js';
import { toolchainEnv } from './setup/toolchain.js';

export const FUZZ_TARGETS = ['--manifest-path', inProject('tests/fuzz/Cargo.toml')];

const CRATES = [[], PACKER, FUZZ_TARGETS, ['--manifest-path', inProject('examples/webview/Cargo.toml')]];

/** @param {string[]} flags */
export async function rustfmt(...flags) {
  const env = await toolchainEnv({ linters: true });
  for (const crate of CRATES) await run('cargo', ['fmt', ...flags, ...crate], { env, stdio: 'inherit' });
}

/** @param {'--check' | '--write'} mode */
export async function prettier(mode) {
  const args = [mode, '--log-level', 'warn', '**/*.{js,ts,tsx}'];
  await run(inProject('node_modules/.bin/prettier'), args, { stdio: 'inherit' });
}
