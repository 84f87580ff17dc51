import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { describe, it } from 'node:test';
import { useChromium } from '../support/chromium.js';
import { serveSiteFor } from '../support/site.js';
import { newScratchDirectory, pack, runIn } from './install.js';
import { programsUnder } from './manual.js';

const PACKAGES = ['next@16.5.3', 'react@19.3.1', 'react-dom@19.3.1'];

async function buildApp(app) {
  const [page, route] = programsUnder('docs/recipes.md', 'Next.js');
  const files = {
    'package.json': '{}',
    'app/layout.jsx': 'export default function Layout({ children }) { return <html><body>{children}</body></html>; }',
    'app/page.jsx': page,
    'app/api/chat/completions/route.js': route,
  };
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(app, path)), { recursive: true });
    await writeFile(join(app, path), text);
  }
  await runIn(app, ['npm', 'install', '--no-audit', '--prefer-offline', ...PACKAGES, await pack(app)]);
  return runIn(app, ['node_modules/.bin/next', 'build'], { NEXT_TELEMETRY_DISABLED: '1' });
}

/** Resolves its address. */
async function startApp(test, app, env) {
  const server = spawn('node_modules/.bin/next', ['start', '--port', '0', '--hostname', '127.0.0.1'], {
    cwd: app,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  test.after(() => server.kill() && once(server, 'exit'));
  let printed = '';
  for await (const piece of server.stdout.iterator({ destroyOnReturn: false }))
    if ((printed += piece).includes('Ready')) break;
  return printed.match(/http:\/\/127\.0\.0\.1:\d+/)[0];
}

describe('the recipe for Next.js', () => {
  const { openPage } = useChromium();

  it('builds, answers through its route, and shows the chat after a reload', async (test) => {
    const [app, asked] = [await newScratchDirectory(), []];
    assert.doesNotMatch(await buildApp(app), /warning/i);
    async function model(request, response) {
      asked.push([request.headers.authorization, (await json(request)).messages]);
      response.end(
        `data: ${JSON.stringify({ choices: [{ delta: { content: 'At nine' }, finish_reason: 'stop' }] })}\n\n`,
      );
    }
    const env = {
      MODEL_URL: await serveSiteFor(test, { routes: { '/chat/completions': model } }),
      MODEL_KEY: 'key',
      MODEL: 'm',
      NEXT_TELEMETRY_DISABLED: '1',
    };
    const page = await openPage(test, await startApp(test, app, env));
    test.after(() => rm(app, { recursive: true, force: true }));

    await page.fill('input', 'High tide?');
    await page.press('input', 'Enter');
    await page.waitForSelector('p:has-text("At nine")');
    await page.reload();
    await page.waitForSelector('p');
    assert.deepEqual(await page.locator('p').allTextContents(), ['High tide?', 'At nine']);
    assert.deepEqual(asked, [['Bearer key', [{ role: 'user', content: 'High tide?' }]]]);
  });
});
