// An example as Vite builds it, in Chromium, with a scripted model.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before } from 'node:test';
import { build } from 'vite';
import { inProject } from '../../../scripts/paths.js';
import { useChromium } from '../../support/chromium.js';
import { serveSiteFor } from '../../support/site.js';
import { eventually } from './eventually.js';
import { scriptedServer } from './scripted-server.js';

export const button = (page, name) => page.getByRole('button', { name, exact: true });
export const texts = (page, selector, ...expected) =>
  eventually(() => page.locator(selector).allTextContents(), expected);
export const shows = (page, ...expected) => texts(page, 'article > p', ...expected);
export const rests = (page) => button(page, 'Stop').waitFor({ state: 'detached' });

export async function send(page, text) {
  await page.getByLabel('Message', { exact: true }).fill(text);
  await button(page, 'Send').click();
}

export function useExample(name) {
  const outDir = mkdtempSync(join(tmpdir(), 'chatkeep-react-'));
  const { openPage } = useChromium();
  before(() => {
    // React's development build, in which StrictMode repeats effects and mistakes are logged.
    process.env.NODE_ENV = 'development';
    return build({
      root: inProject('examples', name),
      logLevel: 'error',
      build: { outDir, minify: false, reportCompressedSize: false },
    });
  });
  after(() => rmSync(outDir, { recursive: true }));

  async function open(test, routes) {
    const server = scriptedServer();
    const url = await serveSiteFor(test, { routes: { '/': outDir, '/v1': server.handle, ...routes } });
    const page = await openPage(test, url);
    const logged = [];
    page.on(
      'console',
      (line) =>
        line.type() === 'error' && !line.text().startsWith('Failed to load resource') && logged.push(line.text()),
    );
    test.after(() => assert.deepEqual(logged, []));
    return { page, server, url };
  }
  return { open, openPage };
}
