import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { inProject, projectRoot } from '../paths.js';
import { Failure } from '../report.js';
import { UNPACKER } from './pack.js';
import { FEATURES, wasmOutput } from './wasm.js';

/** The package's modules: src/js/<name>.ts becomes dist/<name>.js. */
export const ENTRIES = ['index', 'slim', 'library', 'react', 'assistant-ui', 'ai-sdk', 'ag-ui', 'mcp', 'node', 'sync'];

/** Bundled as entries only so that each gets chunks of its own, which an app's bundler can leave out. */
const PARTS = [
  'core/node',
  'core/session',
  'core/router',
  'core/service/service',
  'core/service/define-tool',
  'compat/openai-service',
];

/** @param {string} feature */
const moduleOf = (feature) => (feature === 'engine' ? '#wasm' : `#${feature}-wasm`);

/**
 * Gives the facade `#wasm` and each `#<feature>-wasm`, and each of `texts` as a module whose default export is that text.
 * @param {Record<string, string>} texts
 * @returns {import('esbuild').Plugin}
 */
function buildInputs(texts) {
  return {
    name: 'build-inputs',
    setup(bundler) {
      for (const feature of FEATURES)
        bundler.onResolve({ filter: new RegExp(`^${moduleOf(feature)}$`) }, () => ({ path: wasmOutput(feature).glue }));
      bundler.onResolve({ filter: /^#/ }, ({ path }) =>
        path in texts ? { path: path.slice(1), namespace: 'text' } : undefined,
      );
      bundler.onLoad({ filter: /./, namespace: 'text' }, ({ path }) => ({
        contents: texts[`#${path}`],
        loader: 'text',
      }));
    },
  };
}

/**
 * zip.js can import a codec from a URL. We register none, and an app's bundler would warn of that import.
 * @type {import('esbuild').Plugin}
 */
const withoutCodecImport = {
  name: 'without-codec-import',
  setup(bundler) {
    bundler.onLoad({ filter: /zip\.js.*codec-registry\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace(/await import\([^)]*\)/, '{}'),
    }));
  },
};

/** @param {import('esbuild').BuildOptions} options */
async function bundle(options) {
  await build({
    absWorkingDir: projectRoot,
    bundle: true,
    minify: true,
    target: 'es2022',
    ...options,
  }).catch((cause) => {
    throw new Failure('The facade could not be bundled.', { cause });
  });
}

/**
 * esbuild imports each shared chunk for its side effects. They have none, and an app's esbuild would warn of it.
 * @param {string} directory
 */
function dropBareImports(directory) {
  for (const name of readdirSync(directory).filter((name) => name.endsWith('.js'))) {
    const path = join(directory, name);
    writeFileSync(path, readFileSync(path, 'utf8').replace(/import"\.\/chunk-\w+\.js";/g, ''));
  }
}

/**
 * Writes the package's scripts and the engine's wasm file.
 * @param {string} directory
 */
export async function bundleFacade(directory) {
  await bundle({ entryPoints: ['src/js/worker.ts'], outdir: directory, format: 'iife', plugins: [buildInputs({})] });
  await bundle({
    entryPoints: [
      ...ENTRIES.map((name) => ({ in: `src/js/${name}.ts`, out: name })),
      ...PARTS.map((name) => ({ in: `src/js/${name}.ts`, out: `parts/${name}` })),
    ],
    outdir: directory,
    format: 'esm',
    splitting: true,
    external: ['react', '@assistant-ui/react', 'ai', '@ag-ui/client'],
    keepNames: true,
    plugins: [
      withoutCodecImport,
      buildInputs({
        ...Object.fromEntries(
          FEATURES.map((feature) => [
            `${moduleOf(feature)}-base64`,
            readFileSync(wasmOutput(feature).packed, 'base64'),
          ]),
        ),
        '#unpacker-base64': readFileSync(inProject(UNPACKER), 'base64'),
        '#worker-source': readFileSync(join(directory, 'worker.js'), 'utf8'),
      }),
    ],
  });
  rmSync(join(directory, 'parts'), { recursive: true });
  dropBareImports(directory);
  copyFileSync(wasmOutput('engine').binary, join(directory, 'chatkeep.wasm'));
}
