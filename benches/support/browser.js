import { chromium } from 'playwright-core';
import { chromiumArgs, findChromium } from '../../scripts/browser.js';
import { inProject } from '../../scripts/paths.js';
import { serve } from '../../scripts/static-server.js';
import { watchMemories } from './wasm-memory.js';

const IMPORTS = {
  chatkeep: '/dist/index.js',
  'chatkeep/slim': '/dist/slim.js',
  'chatkeep/library': '/dist/library.js',
};
const PAGE = `<!doctype html><title>bench</title><script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>`;
const MEASURING = ['--js-flags=--expose-gc', '--enable-precise-memory-info'];

/** An isolated page has a finer clock. */
const ISOLATED = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };

const sendPage = (_, response) => response.writeHead(200, { 'Content-Type': 'text/html' }).end(PAGE);

/** Gives `work` an empty page and the browser's version. The profile is on disk, since a private one keeps OPFS in memory. */
export async function withBrowser(routes, work) {
  const site = await serve({
    headers: ISOLATED,
    routes: { '/': sendPage, '/dist': inProject('dist'), '/benches': inProject('benches'), ...routes },
  });
  let context;
  try {
    context = await chromium.launchPersistentContext('', {
      executablePath: await findChromium(),
      args: [...chromiumArgs, ...MEASURING],
    });
    await context.addInitScript(watchMemories);
    const page = await context.newPage();
    await page.goto(site.url);
    return await work(page, context.browser().version());
  } finally {
    await context?.close();
    await site.close();
  }
}

/** Calls the exports of a benchmark's page.js. */
export const callerOf =
  (page, benchmark) =>
  (name, ...args) =>
    page.evaluate(
      async ([path, name, args]) => (await import(path))[name](...args),
      [`/benches/${benchmark}/page.js`, name, args],
    );
