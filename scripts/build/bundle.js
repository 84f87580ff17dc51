import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { projectRoot } from '../paths.js';
import { Failure } from '../report.js';
import { wasmOutput } from './wasm.js';

/** The package's modules: src/js/<name>.ts becomes dist/<name>.js. */
export const ENTRIES = ['index', 'slim'];

/**
 * Gives the facade `#wasm`, and each of `texts` as a module whose default export is that text.
 * @param {Record<string, string>} texts
 * @returns {import('esbuild').Plugin}
 */
function buildInputs(texts) {
  return {
    name: 'build-inputs',
    setup(bundler) {
      bundler.onResolve({ filter: /^#wasm$/ }, () => ({ path: wasmOutput.glue }));
      bundler.onResolve({ filter: /^#/ }, ({ path }) =>
        path in texts ? { path: path.slice(1), namespace: 'text' } : undefined,
      );
      bundler.onLoad({ filter: /./, namespace: 'text' }, ({ path }) => ({ contents: texts[`#${path}`], loader: 'text' }));
    },
  };
}

/** @param {import('esbuild').BuildOptions} options */
async function bundle(options) {
  await build({
    absWorkingDir: projectRoot,
    bundle: true,
    minify: true,
    target: 'es2022',
    // wasm-bindgen lists a snippet once for each import from it. In our own code, tsc reports this.
    logOverride: { 'duplicate-object-key': 'silent' },
    ...options,
  }).catch((cause) => {
    throw new Failure('The facade could not be bundled.', { cause });
  });
}

/**
 * Writes the package's scripts and its wasm file.
 * @param {string} directory
 */
export async function bundleFacade(directory) {
  const worker = join(directory, 'worker.js');
  await bundle({ entryPoints: ['src/js/worker.ts'], outfile: worker, format: 'iife', plugins: [buildInputs({})] });
  await bundle({
    entryPoints: ENTRIES.map((name) => `src/js/${name}.ts`),
    outdir: directory,
    format: 'esm',
    splitting: true,
    keepNames: true,
    plugins: [
      buildInputs({
        '#wasm-base64': readFileSync(wasmOutput.binary, 'base64'),
        '#worker-source': readFileSync(worker, 'utf8'),
      }),
    ],
  });
  copyFileSync(wasmOutput.binary, join(directory, 'chatkeep.wasm'));
}
