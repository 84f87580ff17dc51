import { basename } from 'node:path';
import { build } from 'esbuild';
import { inProject } from '../../scripts/paths.js';

/** `chatkeep` would not be found from this folder, which is a package of its own. */
const alias = {
  chatkeep: inProject('dist/index.js'),
  'chatkeep/slim': inProject('dist/slim.js'),
  'chatkeep/library': inProject('dist/library.js'),
};

const SHIPPING = {
  bundle: true,
  minify: true,
  format: 'esm',
  write: false,
  alias,
  define: { 'process.env.NODE_ENV': '"production"' },
};

/** A program as an app would ship it, in one file. Its imports start at benches/. For ours, that file has the worker in it. */
export async function bundled(contents, external = []) {
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: inProject('benches') },
    ...SHIPPING,
    external,
  });
  return outputFiles[0].contents;
}

/** The module at `path` as an app would ship it, with what it imports on demand in files of their own. Gives them by name. */
export async function bundledInParts(path) {
  const { outputFiles } = await build({
    ...SHIPPING,
    entryPoints: [inProject('benches', path)],
    splitting: true,
    outdir: 'parts',
  });
  return outputFiles.map((file) => [basename(file.path), file.contents]);
}

export const moduleAt = (path) => `export * from './${path}';`;
