// What a minimal streaming app with one tool downloads. React is left out of the AI SDK's.
import assert from 'node:assert/strict';
import { PEERS } from '../peers/bench.js';
import { callerOf } from '../support/browser.js';
import { bundled } from '../support/bundle.js';
import { brotlied, filesOfApp, gzipped, total } from './size.js';

const apps = { session: await filesOfApp('session'), service: await filesOfApp('service') };

const sending = (type, content) => (_, response) => response.writeHead(200, { 'Content-Type': type }).end(content);
const missing = (_, response) => response.writeHead(404).end();

// Only the files that are counted are served, so an app that runs has needed no other.
export const routes = Object.fromEntries([
  ['/dist', missing],
  ...Object.entries(apps).flatMap(([name, [script, wasm]]) => [
    [`/${name}/app.js`, sending('text/javascript', script)],
    [`/${name}/chatkeep.wasm`, sending('application/wasm', wasm)],
    [`/${name}/worker.js`, missing],
  ]),
]);

export async function measure(page) {
  for (const name of Object.keys(apps)) assert.deepEqual(await callerOf(page, 'download')('run', name), { written: ['Hello'], shown: 'Done' });
  const files = { ...apps };
  for (const name of PEERS) files[name] = [await bundled(`peers/contenders/${name}.js`, ['react'])];
  const sizes = (own) => ({ gzip: total(own, gzipped), brotli: total(own, brotlied), scriptGzip: gzipped(own[0]) });
  return Object.fromEntries(Object.entries(files).map(([name, own]) => [name, sizes(own)]));
}
