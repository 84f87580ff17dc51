import assert from 'node:assert/strict';
import { after, before } from 'node:test';
import { chromium } from 'playwright-core';
import { chromiumArgs, findChromium } from '../../scripts/browser.js';
import { serveSite } from './site.js';

/**
 * Runs Chromium and the test site for the enclosing `describe`. The profile is a temporary one on
 * disk, since a private context keeps OPFS in memory.
 */
export function useChromium(siteOptions) {
  let context;
  let site;

  before(async () => {
    site = await serveSite(siteOptions);
    context = await chromium.launchPersistentContext('', {
      executablePath: await findChromium(),
      args: [...chromiumArgs, '--js-flags=--expose-gc'],
    });
  });

  after(async () => {
    await context?.close();
    await site?.close();
  });

  /** A tab that closes with `test`, and fails it for any uncaught error or unhandled rejection. */
  async function openPage(test, url = site.url) {
    const page = await context.newPage();
    const uncaught = [];
    page.on('pageerror', (error) => uncaught.push(error.stack || error.message));
    test.after(async () => {
      await page.close();
      assert.deepEqual(uncaught, []);
    });
    await page.goto(url);
    return page;
  }

  return { openPage };
}
