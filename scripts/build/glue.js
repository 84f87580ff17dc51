import { readFileSync, writeFileSync } from 'node:fs';

/**
 * Makes what wasm-bindgen wrote smaller to download.
 * @param {string} path
 */
export function trimGlue(path) {
  // These two keep every class in a bundle that uses none, such as the worker's.
  const shakable = readFileSync(path, 'utf8')
    .replace(/^if \(Symbol\.dispose\) .*$/gm, '')
    .replace(/: new FinalizationRegistry\(/g, ': /* @__PURE__ */ new FinalizationRegistry(');
  // A snippet is listed once for each block that imports from it, which an app's bundler would warn of.
  writeFileSync(path, shakable.replace(/^( *"\.\/snippets\/[^"]+": )import\d+,\n(?=\1)/gm, ''));
}
