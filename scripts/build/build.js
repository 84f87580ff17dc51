import { existsSync, renameSync, rmSync } from 'node:fs';
import { withLock } from '../lock.js';
import { inProject } from '../paths.js';
import { report } from '../report.js';
import { bundleFacade, ENTRIES } from './bundle.js';
import { filesAt, unlessFresh } from './fingerprint.js';
import { writeNotices } from './notices.js';
import { UNPACKER, compileUnpacker } from './pack.js';
import { compileWasm, FEATURES, wasmOutput } from './wasm.js';

/** Builds beside dist/ and then swaps, so that nobody reads half a package. */
async function assemblePackage() {
  report('Bundling the facade and its types');
  const [dist, next, previous] = [inProject('dist'), inProject('target/dist-next'), inProject('target/dist-previous')];
  for (const leftover of [next, previous]) rmSync(leftover, { recursive: true, force: true });

  await bundleFacade(next);
  await writeNotices(next);
  // TypeScript takes a second to load, which a build with nothing to do should not pay.
  const { emitDeclarations } = await import('./declarations.js');
  await emitDeclarations(next, ENTRIES);

  if (existsSync(dist)) renameSync(dist, previous);
  renameSync(next, dist);
  rmSync(previous, { recursive: true, force: true });
}

/** Brings dist/ up to date. */
export async function build() {
  await withLock(inProject('target/build.lock'), async () => {
    // TypeScript cannot reach the wasm, but a .js file can, as a wasm-bindgen snippet.
    const crate = filesAt('src').filter((file) => !file.endsWith('.ts'));
    const recipe = [
      'Cargo.toml',
      'Cargo.lock',
      'wasm-pack.toml',
      ...['wasm', 'glue', 'pack'].map((name) => `scripts/build/${name}.js`),
      'scripts/setup/versions.js',
    ];
    for (const feature of FEATURES) {
      const paths = {
        stamp: `target/${feature}.stamp`,
        inputs: [...crate, ...recipe],
        output: wasmOutput(feature).directory,
      };
      await unlessFresh(paths, () => compileWasm(feature));
    }
    await unlessFresh(
      { stamp: 'target/unpacker.stamp', inputs: ['src/packer', ...recipe], output: UNPACKER },
      compileUnpacker,
    );
    const glue = FEATURES.map((feature) => wasmOutput(feature).directory);
    await unlessFresh(
      {
        stamp: 'target/dist.stamp',
        inputs: ['src/js', ...glue, UNPACKER, 'tsconfig.json', 'package-lock.json', 'scripts/build'],
        output: 'dist',
      },
      assemblePackage,
    );
  });
}
