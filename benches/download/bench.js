// What a minimal streaming app with one tool downloads. React is left out of the AI SDK's.
import assert from 'node:assert/strict';
import { PEERS } from '../peers/bench.js';
import { callerOf } from '../support/browser.js';
import { bundled, moduleAt } from '../support/bundle.js';
import { README_EXAMPLE, brotlied, filesOfApps, gzipped, total } from './size.js';

const apps = await filesOfApps();

const sending = (type, content) => (_, response) => response.writeHead(200, { 'Content-Type': type }).end(content);
const missing = (_, response) => response.writeHead(404).end();

// Only the files that are counted are served, so an app that runs has needed no other.
export const routes = Object.fromEntries([
  ['/dist', missing],
  ...Object.entries(apps).flatMap(([name, [script, wasm]]) => [
    [`/${name}/app.js`, sending('text/javascript', script)],
    [`/${name}/chatkeep.wasm`, wasm ? sending('application/wasm', wasm) : missing],
  ]),
]);

export async function measure(page) {
  const afterReload = (...args) => page.reload().then(() => callerOf(page, 'download')(...args));
  for (const name of ['session', 'service'])
    assert.deepEqual(await afterReload('ask', name), { written: ['Hello'], shown: 'Done' });
  assert.deepEqual(await afterReload('printedBy', 'readme'), ['Done']);
  assert.ok((await afterReload('printedBy', 'listing'))[1].some(({ name }) => name === 'plans.jsonl'));

  const files = { ...apps, readmeUnsplit: [await bundled(README_EXAMPLE)] };
  for (const name of PEERS) files[name] = [await bundled(moduleAt(`peers/contenders/${name}.js`), ['react'])];
  return Object.fromEntries(
    Object.entries(files).map(([name, own]) => [name, { gzip: total(own, gzipped), brotli: total(own, brotlied) }]),
  );
}
