import { build } from '../build/build.js';
import { PACKER } from '../build/pack.js';
import { run } from '../command.js';
import { FUZZ_TARGETS, prettier, rustfmt } from '../format.js';
import { inProject } from '../paths.js';
import { WASM_TARGET } from '../setup/rust.js';
import { toolchainEnv } from '../setup/toolchain.js';
import { runEvery } from '../steps.js';
import { cargoOnWebView } from '../webview.js';

/** @param {string[]} args */
async function cargo(...args) {
  await run('cargo', args, { env: await toolchainEnv({ linters: true }), stdio: 'inherit' });
}

/** @param {string[]} args */
const clippy = (...args) => cargo('clippy', '--locked', '--all-targets', ...args, '--', '-D', 'warnings');

async function lintPacker() {
  for (const part of [
    ['--bin', 'pack', '--features', 'encoder'],
    ['--lib', '--target', WASM_TARGET],
  ]) {
    await cargo(
      'clippy',
      '--locked',
      ...PACKER,
      '--target-dir',
      inProject('target/packer'),
      ...part,
      '--',
      '-D',
      'warnings',
    );
  }
}

/** @type {(name: string, ...args: string[]) => Promise<void>} */
const npmTool = (name, ...args) => run(inProject('node_modules/.bin', name), args, { stdio: 'inherit' });

async function checkTypes() {
  // The facade is checked against the generated glue, and the page against the published types.
  await build();
  for (const project of ['.', 'scripts', 'www', 'examples/react', 'examples/assistant-ui', 'examples/ai-sdk-route'])
    await npmTool('tsc', '--project', project);
}

/** @param {string[]} chosen */
export async function main(chosen) {
  await runEvery(
    [
      { name: 'rustfmt', run: () => rustfmt('--check') },
      { name: 'prettier', run: () => prettier('--check') },
      { name: 'clippy', run: () => clippy() },
      { name: 'clippy-wasm', run: () => clippy('--target', WASM_TARGET) },
      {
        name: 'clippy-fuzz',
        run: () => clippy(...FUZZ_TARGETS, '--no-default-features', '--target-dir', inProject('target')),
      },
      { name: 'clippy-packer', run: lintPacker },
      { name: 'clippy-webview', run: () => cargoOnWebView('clippy', '--', '-D', 'warnings'), onlyByName: true },
      { name: 'eslint', run: () => npmTool('eslint', '--max-warnings', '0', '.') },
      { name: 'types', run: checkTypes },
    ],
    chosen,
  );
}
