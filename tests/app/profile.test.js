// What the browser itself keeps of the app, in a profile that outlasts a restart.

import assert from 'node:assert/strict';
import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { describe, it } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { chromium } from 'playwright-core';
import { appRoutes } from '../../scripts/app-routes.js';
import { chromiumArgs, findChromium } from '../../scripts/browser.js';
import { serve } from '../../scripts/static-server.js';
import { LIMIT, WITHOUT_OFFLINE_COPY, tabOf } from './app.js';
import { scriptedModel } from './scripted-model.js';

/** Gives a function that starts Chromium on one profile, and resolves the app's tab. */
async function useProfile(test) {
  const [model, folder] = [scriptedModel(), await mkdtemp(join(tmpdir(), 'chatkeep-profile-'))];
  const offered = () => ({ state: 'ready', baseURL: `${site.url}/v1`, model: 'scripted', small: false });
  const plainPage = (_, response) =>
    response.writeHead(200, { 'content-type': 'text/html' }).end('<textarea></textarea>');
  const routes = { ...appRoutes(offered), ...WITHOUT_OFFLINE_COPY, '/v1': model.handle, '/plain.html': plainPage };
  const site = await serve({ routes });
  let browser;
  test.after(async () => {
    await browser?.close();
    await site.close();
    await rm(folder, { recursive: true, force: true, maxRetries: 5 });
  });
  async function start() {
    browser = await chromium.launchPersistentContext(folder, {
      executablePath: await findChromium(),
      args: chromiumArgs,
    });
    const page = await browser.newPage();
    await page.goto(site.url);
    return { ...tabOf(page, model), browser, url: site.url, model };
  }
  return { start, folder };
}

/** Names each file of the folder that holds one of the words, in UTF-8 or in UTF-16. */
async function filesWith(folder, words) {
  const found = [];
  for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    // A running browser may remove a file after it was listed.
    const bytes = entry.isFile() ? await readFile(path).catch(() => Buffer.alloc(0)) : Buffer.alloc(0);
    for (const word of words)
      if (['utf8', 'utf16le'].some((encoding) => bytes.includes(Buffer.from(word, encoding))))
        found.push(`${word} in ${relative(folder, path)}`);
  }
  return found;
}

describe("the browser's profile", LIMIT, () => {
  it('holds nothing that was typed under a lock, nor a title from before it', async (test) => {
    const { start, folder } = await useProfile(test);
    const app = await start();
    await app.exchange('Hello', 'Yes');
    await app.button('Options for Hello').click();
    await app.fill({ Title: 'Xylophonist' });
    await app.button('Rename').click();
    await app.page.getByRole('heading', { name: 'Xylophonist' }).waitFor();
    await app.setLock();
    await app.unlock();

    await app.idle();
    await app.box.pressSequentially('Quokkamessage');
    await app.box.press('Enter');
    await app.finish(await app.model.next(), 'Wombatreply');
    await app.box.pressSequentially('Numbatdraft');
    await app.page.getByRole('searchbox').pressSequentially('Dugongsearch');
    await app.button('Edit').last().click();
    await app.page.getByLabel('Edited message').pressSequentially('Bilbyedit');
    await app.button("This chat's setup").click();
    await app.page.getByLabel('System prompt').pressSequentially('Potorooprompt');

    // A page without the app's care shows that the browser does save fields, and tells when it has.
    const plain = await app.browser.newPage();
    await plain.goto(`${app.url}/plain.html`);
    await plain.locator('textarea').pressSequentially('Controlword');
    while ((await filesWith(folder, ['Controlword'])).length === 0)
      await sleep(500, undefined, { signal: test.signal });
    await app.draftsSaved();
    await app.browser.close();

    const words = [
      'Xylophonist',
      'Quokkamessage',
      'Wombatreply',
      'Numbatdraft',
      'Dugongsearch',
      'Bilbyedit',
      'Potorooprompt',
      'open sesame',
    ];
    assert.deepEqual(await filesWith(folder, words), []);
    assert.notDeepEqual(await filesWith(folder, ['Controlword']), []);
  });

  it('is not asked how much room the chats take, since it is wrong after a restart', async (test) => {
    const { start } = await useProfile(test);
    const first = await start();
    await first.pick('Attach files', [{ name: 'notes.txt', content: '.'.repeat(3_000_000) }]);
    await first.button('Remove notes.txt').waitFor();
    await first.draftsSaved();
    await first.browser.close();
    const second = await start();
    assert.match(await second.page.locator('#storage', { hasText: 'used' }).textContent(), /^\s*3 MB used/);
  });
});
