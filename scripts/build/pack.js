import { run } from '../command.js';
import { inProject } from '../paths.js';
import { WASM_TARGET } from '../setup/rust.js';
import { toolchainEnv } from '../setup/toolchain.js';

export const PACKER = ['--manifest-path', inProject('src/packer/Cargo.toml')];

const DIRECTORY = inProject('target/packer');
const FLAGS = ['--quiet', '--locked', '--release', ...PACKER, '--target-dir', DIRECTORY];

/** The wasm file that unpacks the others. */
export const UNPACKER = 'target/packer/unpacker.wasm';

export async function compileUnpacker() {
  const env = await toolchainEnv();
  await run('cargo', ['build', ...FLAGS, '--lib', '--target', WASM_TARGET], { env });
  const features = ['bulk-memory', 'nontrapping-float-to-int', 'sign-ext'].map((name) => `--enable-${name}`);
  await run(
    'wasm-opt',
    ['-O3', ...features, `${DIRECTORY}/${WASM_TARGET}/release/unpack.wasm`, '-o', inProject(UNPACKER)],
    { env },
  );
}

/**
 * Writes `wasm` as LZMA.
 * @param {string} wasm
 * @param {string} output
 * @param {NodeJS.ProcessEnv} env
 */
export async function pack(wasm, output, env) {
  await run('cargo', ['run', ...FLAGS, '--features', 'encoder', '--', wasm, output], { env });
}
