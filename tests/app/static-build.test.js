import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { before, describe, it } from 'node:test';
import { run } from '../../scripts/command.js';
import { APP_FOLDER } from '../../scripts/commands/build-app.js';
import { inProject } from '../../scripts/paths.js';
import { serve } from '../../scripts/static-server.js';
import { useChromium } from '../support/chromium.js';
import { LIMIT, startServer, tabOf } from './app.js';

const PATH = '/tools/chat/';
const TYPES = {
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
  '.png': 'image/png',
};

/** A plain file server, which has the app under a sub-path. A test may set its `fault`, and `changed` files. */
async function startHost(test) {
  const host = { missing: [], changed: new Map(), fault: undefined };
  async function sendFile(request, response) {
    if (host.fault) return host.fault(response);
    const path = request.url.replace(PATH, '') || 'index.html';
    const content = host.changed.get(path) ?? (await readFile(join(APP_FOLDER, path)).catch(() => null));
    if (content === null) host.missing.push(request.url);
    response
      .writeHead(content === null ? 404 : 200, { 'content-type': TYPES[extname(path)] ?? 'application/octet-stream' })
      .end(content);
  }
  const { url, close } = await serve({ routes: { '/': sendFile } });
  test.after(close);
  return Object.assign(host, { url: url + PATH });
}

describe('the static build of the app', LIMIT, () => {
  const { openPage } = useChromium();
  before(() => run('npm', ['run', 'build:app'], { cwd: inProject() }));

  it('leads to a model, chats and searches, and starts when its host is gone, fails or hangs', async (test) => {
    const [host, model] = [await startHost(test), await startServer(test)];
    const app = tabOf(await openPage(test, host.url), model);
    await app.see('What is on your mind?');
    await app.button('Set up a model').click();
    await app.fill({ 'Base URL': model.baseURL, Model: 'small' });
    await app.button('Use this endpoint').click();
    await app.exchange('Tides?', 'The heron says $x^2$');
    await app.page.getByRole('searchbox').fill('heron');
    await app.page.getByRole('link', { name: 'heron' }).waitFor();

    await app.page.evaluate(() => navigator.serviceWorker.ready);
    const browser = await app.page.context().newCDPSession(app.page);
    assert.deepEqual((await browser.send('Page.getInstallabilityErrors')).installabilityErrors, []);
    assert.deepEqual(host.missing, []);
    await browser.send('Network.clearBrowserCache');
    await app.page.close();

    for (const fault of [
      (response) => response.destroy(),
      (response) => response.writeHead(502).end('Bad gateway'),
      () => {},
    ]) {
      host.fault = fault;
      const tab = tabOf(await openPage(test, host.url), model);
      await tab.page.getByRole('searchbox').fill('heron');
      await tab.page.getByRole('link', { name: 'heron' }).click();
      await tab.log.locator('math').waitFor();
      await tab.exchange('Still there?', 'Yes');
      await tab.page.close();
    }
  });

  it('takes a new version from its host, but never a part of one', async (test) => {
    const host = await startHost(test);
    const page = await openPage(test, host.url);
    await page.evaluate(() => navigator.serviceWorker.ready);
    const { files } = JSON.parse(await readFile(join(APP_FOLDER, 'files.json'), 'utf8'));
    const welcome = await readFile(join(APP_FOLDER, 'view/welcome.js'), 'utf8');
    host.changed.set('view/welcome.js', welcome.replace('on your mind', 'new'));
    const headingAfterReload = async () => (await page.reload(), page.locator('.welcome h2').textContent());

    host.changed.set('files.json', JSON.stringify({ version: 'half', files: [...files, 'not-there-yet.js'] }));
    assert.equal(await headingAfterReload(), 'What is on your mind?');
    host.changed.set('files.json', JSON.stringify({ version: 'whole', files }));
    // A start waits only so long for the copy, so on a busy machine it may take another.
    while ((await headingAfterReload()) !== 'What is new?') test.signal.throwIfAborted();
    assert.equal(await page.evaluate(async () => (await caches.keys()).length), 1);
  });
});
