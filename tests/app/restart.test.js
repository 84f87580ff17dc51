// Playwright cannot drive a stock Firefox, so a script in the page does what a user would, and reports back.

import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { readFileSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { describe, it } from 'node:test';
import { appRoutes } from '../../scripts/app-routes.js';
import { inProject } from '../../scripts/paths.js';
import { Failure } from '../../scripts/report.js';
import { serve } from '../../scripts/static-server.js';
import { BROWSERS } from '../torture/browsers.js';
import { LIMIT } from './app.js';
import { scriptedModel } from './scripted-model.js';

/** Runs in the page. On the first visit it asks and leaves a draft, and on the second it finds the chat and goes on. */
async function actAsUser() {
  async function find(selector, text = '') {
    for (const end = Date.now() + 120_000; Date.now() < end; await new Promise((resolve) => setTimeout(resolve, 50))) {
      const found = [...document.querySelectorAll(selector)].find(({ textContent }) => textContent.includes(text));
      if (found) return found;
    }
    throw new Error(`There is no ${selector} ${text} in: ${document.body.innerText}`);
  }
  const type = async (selector, value) =>
    Object.assign(await find(selector), { value }).dispatchEvent(new InputEvent('input', { bubbles: true }));
  const report = (outcome) => fetch('/report', { method: 'POST', body: JSON.stringify(outcome) });
  try {
    await find('main:not(:has(#stop)) #send:enabled');
    if (location.search === '?first') {
      await type('#message', 'Where am I?');
      (await find('#send')).click();
      (await find('button:enabled', 'Approve')).click();
      await find('article:not(#draft) math');
      await find('main:not(:has(#stop)) #send:enabled');
      await type('#message', 'And tomorrow?');
      await (await import('./drafts.js')).drafts.save();
    } else {
      await type('#search', 'harbour');
      (await find('a:has(mark)')).click();
      await find('article[aria-current]');
      (await find('#send:enabled')).click();
      await find('article:not(#draft)', 'The same');
    }
    await report(
      [...document.querySelectorAll('[role=log] .content')].map(({ textContent }) => textContent.slice(0, 12)),
    );
  } catch (error) {
    await report(String(error));
  }
}

describe('the main path, across a kill of the whole browser', LIMIT, () => {
  for (const browser of BROWSERS.filter(({ name }) => ['Chromium', 'Firefox'].includes(name))) {
    it(`asks, approves, searches and sends the draft: ${browser.name}`, async (test) => {
      const start = await browser.prepare(test).catch((error) => {
        if (!(error instanceof Failure) || process.getuid?.() === 0) throw error;
        test.skip(error.message);
      });
      if (!start) return;
      const [model, reports] = [scriptedModel(), new EventEmitter()];
      const page = readFileSync(inProject('www/index.html'), 'utf8').replace(
        '</head>',
        '<script type="module" src="user.js"></script></head>',
      );
      const file = (type, text) => (_, response) => response.writeHead(200, { 'content-type': type }).end(text);
      const site = await serve({
        routes: {
          ...appRoutes(() => ({ state: 'ready', baseURL: `${site.url}/v1`, model: 'scripted', small: false })),
          '/v1': model.handle,
          '/user.html': file('text/html', page),
          '/user.js': file('text/javascript', `(${actAsUser})()`),
          '/report': async (request, response) => (reports.emit('report', await json(request)), response.end()),
        },
      });
      const profile = await mkdtemp(join(tmpdir(), 'chatkeep-app-'));
      let group;
      test.after(async () => {
        await group?.kill();
        await site.close();
        await rm(profile, { recursive: true, force: true, maxRetries: 5 });
      });
      async function visit(query) {
        await group?.kill();
        group = start({ profile, url: `${site.url}/user.html?${query}` });
        return (await Promise.race([once(reports, 'report'), group.died.then(assert.fail)]))[0];
      }

      (async () => {
        (await model.next()).call('get_locale', '{"reason":"To know"}').end();
        (await model.next()).say('In a harbour, $x^2$ away').end();
        (await model.next()).say('The same').end();
      })();
      const first = ['Where am I?', '{"language":', 'In a harbour'];
      assert.deepEqual(await visit('first'), first);
      assert.deepEqual(await visit('second'), [...first, 'And tomorrow', 'The same']);
    });
  }
});
