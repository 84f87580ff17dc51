import { run } from '../command.js';
import { inProject } from '../paths.js';
import { WASM_TARGET } from '../setup/rust.js';

export const PACKER = ['--manifest-path', inProject('src/packer/Cargo.toml')];

/**
 * Writes `wasm` as a file that unpacks itself.
 * @param {string} wasm
 * @param {string} output
 * @param {NodeJS.ProcessEnv} env
 */
export async function pack(wasm, output, env) {
  const directory = inProject('target/packer');
  const flags = ['--quiet', '--locked', '--release', ...PACKER, '--target-dir', directory];
  await run('cargo', ['build', ...flags, '--lib', '--target', WASM_TARGET], { env });
  await run('cargo', ['run', ...flags, '--features', 'encoder', '--', `${directory}/${WASM_TARGET}/release/unpack.wasm`, wasm, output], { env });
}
