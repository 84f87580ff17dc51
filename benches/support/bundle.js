import { build } from 'esbuild';
import { inProject } from '../../scripts/paths.js';

/** `chatkeep` would not be found from this folder, which is a package of its own. */
const alias = {
  chatkeep: inProject('dist/index.js'),
  'chatkeep/slim': inProject('dist/slim.js'),
  'chatkeep/library': inProject('dist/library.js'),
};

/** A program as an app would ship it, in one file. Its imports start at benches/. For ours, that file has the workers in it. */
export async function bundled(contents, external = []) {
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: inProject('benches') },
    bundle: true,
    minify: true,
    format: 'esm',
    write: false,
    external,
    alias,
    define: { 'process.env.NODE_ENV': '"production"' },
  });
  return outputFiles[0].contents;
}

export const moduleAt = (path) => `export * from './${path}';`;
