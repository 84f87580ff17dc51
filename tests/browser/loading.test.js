import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { describe, it } from 'node:test';
import { build } from 'esbuild';
import { useChromium } from '../support/chromium.js';
import { projectPath, serveSiteFor } from '../support/site.js';

const kept = (...texts) => ({ reopened: texts, onDisk: texts });
const WHOLE = { session: kept('Hi', 'Ahoy'), service: kept('Hi', '', 'Low', 'Ahoy') };

const strictPolicy = (...sources) => ({
  'Content-Security-Policy': ["script-src 'self' 'wasm-unsafe-eval'", ...sources].join(' '),
});

/** A second origin, which hands the package to anyone. */
const serveCdn = (test) => serveSiteFor(test, { headers: { 'Access-Control-Allow-Origin': '*' } });

/** Resolves the result of page/round-trip.js, or the code and message of its error. */
const roundTrip = (page, ...args) =>
  page.evaluate(async (values) => {
    const module = await import('/tests/support/page/round-trip.js');
    return module.roundTrip(...values).catch(({ code, message }) => ({ code, message }));
  }, args);

const roundTripInWorker = (page, entry) =>
  page.evaluate((url) => {
    const worker = new Worker('/tests/support/page/app-worker.js', { type: 'module' });
    worker.postMessage(url);
    return new Promise((resolve) => {
      worker.onmessage = ({ data }) => resolve(data);
      worker.onerror = ({ message }) => resolve(`The worker failed: ${message}`);
    });
  }, entry);

function watchRequests(page) {
  const paths = [];
  page.on('request', (request) => paths.push(new URL(request.url()).pathname));
  return paths;
}

describe('loading the package', { timeout: 300_000 }, () => {
  const { openPage } = useChromium();

  it('chatkeep needs no init() and no wasm file', async (test) => {
    const page = await openPage(test);
    const paths = watchRequests(page);
    assert.deepEqual(await roundTrip(page, 'chatkeep'), WHOLE);
    assert.ok(paths.includes('/dist/index.js'));
    assert.ok(!paths.includes('/dist/chatkeep.wasm'));
  });

  it('all stores of a page share one worker', async (test) => {
    const page = await openPage(test);
    await roundTrip(page, 'chatkeep');
    await roundTrip(page, 'chatkeep');
    assert.equal(page.workers().length, 1);
  });

  it('chatkeep/slim has the same exports, and init', async (test) => {
    const page = await openPage(test);
    const exportsOf = (entry) => page.evaluate(async (name) => Object.keys(await import(name)), entry);
    assert.deepEqual(await exportsOf('chatkeep/slim'), [...(await exportsOf('chatkeep')), 'init'].sort());
  });

  it('chatkeep/slim asks for init(), and works after it', async (test) => {
    const page = await openPage(test);
    assert.match((await roundTrip(page, 'chatkeep/slim')).message, /init\(/);
    await page.evaluate(async () => (await import('chatkeep/slim')).init());
    assert.deepEqual(await roundTrip(page, 'chatkeep/slim'), WHOLE);
  });

  it('init() compiles while it downloads where the type allows, and works with any type', async (test) => {
    const wasm = await readFile(projectPath('dist/chatkeep.wasm'));
    for (const [type, streams] of Object.entries({ 'application/wasm': 1, 'application/octet-stream': 0 })) {
      const send = (request, response) => response.writeHead(200, { 'Content-Type': type }).end(wasm);
      const page = await openPage(test, await serveSiteFor(test, { routes: { '/dist/chatkeep.wasm': send } }));
      const streamed = await page.evaluate(async () => {
        const { compileStreaming } = WebAssembly;
        let calls = 0;
        WebAssembly.compileStreaming = (source) => ((calls += 1), compileStreaming(source));
        await (await import('chatkeep/slim')).init();
        return calls;
      });
      assert.deepEqual([streamed, await roundTrip(page, 'chatkeep/slim')], [streams, WHOLE]);
    }
  });

  it('init() can be tried again with another source', async (test) => {
    const page = await openPage(test);
    const init = (source) => page.evaluate(async (url) => (await import('chatkeep/slim')).init(url), source);
    await assert.rejects(init('/missing.wasm'));
    await init('/dist/chatkeep.wasm');
    assert.deepEqual(await roundTrip(page, 'chatkeep/slim'), WHOLE);
  });

  it('it works from another origin', async (test) => {
    const cdn = await serveCdn(test);
    assert.deepEqual(await roundTrip(await openPage(test), `${cdn}/dist/index.js`), WHOLE);
  });

  it('it works where a bundler has left the worker file behind', async (test) => {
    const site = await serveSiteFor(test, {
      routes: { '/dist/worker.js': (request, response) => response.writeHead(404).end() },
    });
    assert.deepEqual(await roundTrip(await openPage(test, site), 'chatkeep'), WHOLE);
  });

  it('it works from a minified esbuild bundle', async (test) => {
    const { outputFiles } = await build({
      stdin: { contents: "export * from 'chatkeep';", resolveDir: projectPath('') },
      bundle: true,
      format: 'esm',
      minify: true,
      write: false,
      logLevel: 'error',
    });
    const sendBundle = (request, response) =>
      response.writeHead(200, { 'Content-Type': 'text/javascript' }).end(outputFiles[0].text);
    const page = await openPage(test, await serveSiteFor(test, { routes: { '/app/bundle.js': sendBundle } }));
    const paths = watchRequests(page);
    assert.deepEqual(await roundTrip(page, '/app/bundle.js'), WHOLE);
    assert.ok(!paths.some((path) => path.startsWith('/dist/')));
  });

  it(
    "it works inside the app's own worker, from either origin, however often garbage is collected",
    { timeout: 60_000 },
    async (test) => {
      const page = await openPage(test);
      for (const origin of ['', await serveCdn(test)]) {
        assert.deepEqual(await roundTripInWorker(page, `${origin}/dist/index.js`), WHOLE);
      }
    },
  );

  it('it works under a strict CSP', async (test) => {
    const site = await serveSiteFor(test, { headers: strictPolicy() });
    assert.deepEqual(await roundTrip(await openPage(test, site), '/dist/index.js'), WHOLE);
  });

  it('from another origin under a strict CSP it asks for workerUrl, which then works', async (test) => {
    const cdn = await serveCdn(test);
    const worker = await readFile(projectPath('dist/worker.js'));
    // Alone in its directory, as it is when an app copies the one file.
    const sendWorker = (request, response) =>
      response.writeHead(200, { 'Content-Type': 'text/javascript' }).end(worker);
    const site = await serveSiteFor(test, { headers: strictPolicy(cdn), routes: { '/hosted/worker.js': sendWorker } });
    const page = await openPage(test, site);

    const failure = await roundTrip(page, `${cdn}/dist/index.js`);
    assert.equal(failure.code, 'AI_CHAT_PERSISTENCE_UNAVAILABLE');
    assert.match(failure.message, /workerUrl/);
    assert.deepEqual(await roundTrip(page, `${cdn}/dist/index.js`, { workerUrl: '/hosted/worker.js' }), WHOLE);
  });
});
