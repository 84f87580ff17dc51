import { build } from 'esbuild';
import { inProject } from '../../scripts/paths.js';

/** A script under benches/ as an app would ship it, in one file. For ours, that file has the storage worker in it. */
export async function bundled(path, external = []) {
  const { outputFiles } = await build({
    entryPoints: [inProject('benches', path)],
    bundle: true,
    minify: true,
    format: 'esm',
    write: false,
    external,
    // `chatkeep` would not be found from this folder, which is a package of its own.
    alias: { 'chatkeep/slim': inProject('dist/slim.js') },
    define: { 'process.env.NODE_ENV': '"production"' },
  });
  return outputFiles[0].contents;
}
