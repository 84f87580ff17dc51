import { readFileSync } from 'node:fs';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { inProject } from '../../scripts/paths.js';
import { bundled, moduleAt } from '../support/bundle.js';

export const gzipped = (bytes) => gzipSync(bytes, { level: 9 }).length;

export const brotlied = (bytes) => brotliCompressSync(bytes).length;

export const total = (files, compress) => files.reduce((sum, file) => sum + compress(file), 0);

/** Dynamic imports, which a bundler splits off. They are fetched for `encryption`, a `Backend`, search, export or import. */
const ON_DEMAND = ['sealing', 'search', 'transfer', 'custom', 'exporting', 'import-file'].map((name) => `./${name}-*`);

export const README_EXAMPLE = /^```js\n([^]*?)^```$/m.exec(readFileSync(inProject('README.md'), 'utf8'))[1];

const LISTING = `${README_EXAMPLE}
import { ChatLibrary } from 'chatkeep/library';
console.log(await new ChatLibrary().list());`;

const slim = async (frontEnd) => [
  await bundled(moduleAt(`download/apps/${frontEnd}.js`), [...ON_DEMAND, './unpacker-*']),
  readFileSync(inProject('dist/chatkeep.wasm')),
];

/** All that each app fetches: its script and, on `chatkeep/slim`, the wasm. */
export const filesOfApps = async () => ({
  readme: [await bundled(README_EXAMPLE, ON_DEMAND)],
  listing: [await bundled(LISTING, ON_DEMAND)],
  session: await slim('session'),
  service: await slim('service'),
});
