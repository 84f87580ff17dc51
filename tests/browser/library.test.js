import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { describe, it } from 'node:test';
import { useChromium } from '../support/chromium.js';
import { projectPath, serveSiteFor } from '../support/site.js';
import { sampleOf } from '../support/wasm-sample.js';

const scriptsWith = (text) =>
  readdirSync(projectPath('dist')).filter(
    (name) => name.endsWith('.js') && readFileSync(projectPath(`dist/${name}`), 'utf8').includes(text),
  );

/** Gives the page a `storage`, a `library`, and `say`, which adds a row to a chat. */
const openLibrary = (page, { origin = '', backend = 'opfs' } = {}) =>
  page.evaluate(
    async ([origin, backend]) => {
      const [{ DBOPFS }, { ChatLibrary }] = await Promise.all([
        import(`${origin}/dist/index.js`),
        import(`${origin}/dist/library.js`),
      ]);
      const storage = new DBOPFS({ applicationId: 'notes', backend });
      const say = (name, content) => storage.set('chats', name, `${JSON.stringify({ role: 'user', content })}\n`, true);
      Object.assign(globalThis, { storage, say, library: new ChatLibrary(storage) });
      await storage.readyPromise;
    },
    [origin, backend],
  );

const sayAndFind = (page) =>
  page.evaluate(async () => {
    await globalThis.say('a.jsonl', 'High tide');
    return (await globalThis.library.search('tid')).map(({ snippet }) => snippet);
  });

describe('loading the library', { timeout: 300_000 }, () => {
  const { openPage } = useChromium();

  it('an app loads only the parts that it uses', async (test) => {
    const page = await openPage(test, await serveSiteFor(test));
    const loaded = new Set();
    page.on('request', (request) => loaded.add(request.url().split('/').at(-1)));
    const has = (scripts) => scripts.some((name) => loaded.has(name));
    const [zip, importing] = [scriptsWith('End of central directory not found'), scriptsWith('the import was aborted')];
    const [search, transfer] = ['search', 'transfer'].map((feature) => scriptsWith(sampleOf(feature)));

    await page.evaluate(async () => (await import('/tests/support/page/round-trip.js')).roundTrip('chatkeep'));
    assert.deepEqual([search, transfer, importing, zip].map(has), [false, false, false, false]);
    const unasked = [sampleOf('sealing'), 'the backend has no method', 'node:net'].map(scriptsWith);
    await openLibrary(page);
    await page.evaluate(() => globalThis.library.list());
    assert.equal(has(search), false);
    await sayAndFind(page);
    assert.deepEqual([search, transfer, importing, zip].map(has), [true, false, false, false]);
    await page.evaluate(() => globalThis.library.import(new Blob(['[]'])));
    assert.deepEqual([transfer, importing, zip].map(has), [true, true, false]);
    await page.evaluate(() => globalThis.library.export());
    assert.ok(has(zip));
    assert.deepEqual(
      unasked.map((scripts) => [scripts.length > 0, has(scripts)]),
      unasked.map(() => [true, false]),
    );
  });

  it('a first list is one call to the one worker, however many chats there are', async (test) => {
    const site = await serveSiteFor(test);
    const [writer, page] = [await openPage(test, site), await openPage(test, site)];
    await openLibrary(writer);
    await writer.evaluate(() =>
      Promise.all(Array.from({ length: 50 }, (_, at) => globalThis.say(`${at}.jsonl`, 'Hi'))),
    );
    await openLibrary(page);
    const [count, methods] = await page.evaluate(async () => {
      const [{ postMessage }, methods] = [Worker.prototype, []];
      Worker.prototype.postMessage = function (message) {
        methods.push(message.method);
        postMessage.call(this, message);
      };
      return [(await globalThis.library.list()).length, methods.filter((method) => method !== 'ping')];
    });
    await sayAndFind(page);
    assert.deepEqual([count, methods, page.workers().length], [50, ['library'], 1]);
  });

  it('it runs in a worker, also from another origin', async (test) => {
    for (const origin of ['', await serveSiteFor(test, { headers: { 'Access-Control-Allow-Origin': '*' } })]) {
      const page = await openPage(test, await serveSiteFor(test));
      await openLibrary(page, { origin, backend: 'memory' });
      assert.deepEqual(await sayAndFind(page), ['High tide']);
      assert.equal(page.workers().length, 1);
    }
  });

  it('it runs in the page under a CSP that allows no worker', async (test) => {
    const headers = { 'Content-Security-Policy': "script-src 'self' 'wasm-unsafe-eval'; worker-src 'none'" };
    const page = await openPage(test, await serveSiteFor(test, { headers }));
    await openLibrary(page, { backend: 'indexeddb' });
    assert.deepEqual(await sayAndFind(page), ['High tide']);
    assert.equal(page.workers().length, 0);
  });

  for (const backend of ['opfs', 'indexeddb']) {
    it(`it follows another tab on ${backend}`, async (test) => {
      const site = await serveSiteFor(test);
      const [writer, watcher] = [await openPage(test, site), await openPage(test, site)];
      for (const page of [writer, watcher]) await openLibrary(page, { backend });
      await watcher.evaluate(() => Promise.all([globalThis.library.list(), globalThis.library.search('tide')]));

      async function seenAfter(change) {
        await watcher.evaluate(
          () => void (globalThis.heard = new Promise((resolve) => globalThis.library.subscribe(resolve))),
        );
        await writer.evaluate(change);
        return watcher.evaluate(async () => {
          const { library, heard } = globalThis;
          return [await heard, (await library.list()).map(({ title }) => title), (await library.search('tide')).length];
        });
      }
      const change = (action) => ({ name: 'a.jsonl', action, remote: true });
      assert.deepEqual(await seenAfter(() => globalThis.say('a.jsonl', 'High tide')), [
        change('append'),
        ['High tide'],
        1,
      ]);
      assert.deepEqual(await seenAfter(() => globalThis.library.setTitle('a.jsonl', 'Sea')), [
        change('title'),
        ['Sea'],
        1,
      ]);
      assert.deepEqual(await seenAfter(() => globalThis.library.delete('a.jsonl')), [change('delete'), [], 0]);
    });
  }
});
