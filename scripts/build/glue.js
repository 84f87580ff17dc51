import { readFileSync, writeFileSync } from 'node:fs';
import { withShortNames } from './names.js';

/**
 * Makes what wasm-bindgen wrote smaller to download.
 * @param {{ glue: string, binary: string }} paths
 */
export function trimGlue(paths) {
  const { wasm, glue } = withShortNames(readFileSync(paths.binary), readFileSync(paths.glue, 'utf8'));
  writeFileSync(paths.binary, wasm);

  // These two keep every class in a bundle that uses none, such as the worker's.
  const shakable = glue
    .replace(/^if \(Symbol\.dispose\) .*$/gm, '')
    .replace(/: new FinalizationRegistry\(/g, ': /* @__PURE__ */ new FinalizationRegistry(');
  // A snippet is listed once for each block that imports from it, which an app's bundler would warn of.
  writeFileSync(paths.glue, shakable.replace(/^( *"\.\/snippets\/[^"]+": )import\d+,\n(?=\1)/gm, ''));
}
