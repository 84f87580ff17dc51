import { run } from '../command.js';
import { inProject } from '../paths.js';
import { WASM_TARGET } from '../setup/rust.js';

export const PACKER = ['--manifest-path', inProject('src/packer/Cargo.toml')];

/**
 * Writes `wasm` as LZMA or, with `hasDecoder`, as a wasm file that unpacks itself.
 * @param {string} wasm
 * @param {string} output
 * @param {boolean} hasDecoder
 * @param {NodeJS.ProcessEnv} env
 */
export async function pack(wasm, output, hasDecoder, env) {
  const directory = inProject('target/packer');
  const flags = ['--quiet', '--locked', '--release', ...PACKER, '--target-dir', directory];
  const decoder = `${directory}/decoder.wasm`;
  if (hasDecoder) {
    await run('cargo', ['build', ...flags, '--lib', '--target', WASM_TARGET], { env });
    const features = ['bulk-memory', 'nontrapping-float-to-int', 'sign-ext'].map((name) => `--enable-${name}`);
    await run('wasm-opt', ['-Os', ...features, `${directory}/${WASM_TARGET}/release/unpack.wasm`, '-o', decoder], {
      env,
    });
  }
  await run('cargo', ['run', ...flags, '--features', 'encoder', '--', wasm, output, ...(hasDecoder ? [decoder] : [])], {
    env,
  });
}
