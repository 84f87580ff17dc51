// Serves the contenders' code, bundled as an app would ship it.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { inProject } from '../../scripts/paths.js';
import { bundledInParts } from '../support/bundle.js';

const files = new Map();
for (const name of ['slim', 'embedded', 'sqlite', 'sqlite-worker', 'dexie']) {
  for (const [file, bytes] of await bundledInParts(`store/contenders/${name}.js`)) files.set(file, bytes);
}
for (const path of [
  'dist/worker.js',
  'dist/chatkeep.wasm',
  'benches/node_modules/@sqlite.org/sqlite-wasm/dist/sqlite3.wasm',
]) {
  files.set(basename(path), readFileSync(inProject(path)));
}

export const contenderRoutes = {
  // The files may be cached, as an app's are.
  '/app': ({ url }, response) =>
    response
      .writeHead(200, {
        'Content-Type': url.endsWith('.wasm') ? 'application/wasm' : 'text/javascript',
        'Cache-Control': 'max-age=86400',
      })
      .end(files.get(basename(url))),
};
