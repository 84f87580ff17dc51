import { readFileSync, writeFileSync } from 'node:fs';

const HASH = /(?<=\w[_h])[0-9a-f]{16}/g;

/**
 * Makes what wasm-bindgen wrote smaller to download.
 * @param {{ glue: string, binary: string }} paths
 */
export function trimGlue(paths) {
  const glue = readFileSync(paths.glue, 'utf8');
  // Random digits do not compress. A number of the same length leaves the binary's offsets as they are.
  const numbers = new Map([...new Set(glue.match(HASH))].map((hash, at) => [hash, String(at).padStart(16, '0')]));
  const numbered = (/** @type {string} */ text) => text.replace(HASH, (hash) => numbers.get(hash) ?? hash);
  writeFileSync(paths.binary, numbered(readFileSync(paths.binary, 'latin1')), 'latin1');

  // These two keep every class in a bundle that uses none, such as the worker's.
  const shakable = numbered(glue)
    .replace(/^if \(Symbol\.dispose\) .*$/gm, '')
    .replace(/: new FinalizationRegistry\(/g, ': /* @__PURE__ */ new FinalizationRegistry(');
  // A snippet is listed once for each block that imports from it, which an app's bundler would warn of.
  writeFileSync(paths.glue, shakable.replace(/^( *"\.\/snippets\/[^"]+": )import\d+,\n(?=\1)/gm, ''));
}
