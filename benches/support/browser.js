import { chromium } from 'playwright-core';
import { chromiumArgs, findChromium } from '../../scripts/browser.js';
import { inProject } from '../../scripts/paths.js';
import { serve } from '../../scripts/static-server.js';

const sendPage = (_, response) => response.writeHead(200, { 'Content-Type': 'text/html' }).end('<!doctype html><title>bench</title>');

/** Gives `work` an empty page and the browser's version. The profile is on disk, since a private one keeps OPFS in memory. */
export async function withBrowser(routes, work) {
  const site = await serve({ routes: { '/': sendPage, '/dist': inProject('dist'), '/benches': inProject('benches'), ...routes } });
  let context;
  try {
    context = await chromium.launchPersistentContext('', { executablePath: await findChromium(), args: chromiumArgs });
    const page = await context.newPage();
    await page.goto(site.url);
    return await work(page, context.browser().version());
  } finally {
    await context?.close();
    await site.close();
  }
}
