import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, it } from 'node:test';
import { inProject } from '../../scripts/paths.js';
import { serve } from '../../scripts/static-server.js';
import { LIMIT, useApp } from './app.js';

const hostileText = (url) =>
  [
    `<img src="${url}/tag" onerror="window.ran = true">`,
    `![picture](${url}/markdown) ![by name][name] [![inside](${url}/inside)](${url}/link)`,
    `[name]: ${url}/reference`,
    `![x" onerror="window.ran = true](${url}/quote"onmouseover="window.ran=true)`,
    `<script>window.ran = true</script><script src="${url}/script"></script>`,
    '[run](javascript:window.ran=true) [run](JaVa&#x53;cript:window.ran=true) <javascript:window.ran=true> ![run](javascript:window.ran=true)',
    '[data](data:text/html,<script>opener.ran=true</script>)',
    `<svg onload="window.ran = true"><image href="${url}/svg"/></svg> <iframe src="${url}/frame"></iframe>`,
    `<style>@import "${url}/import";</style><link rel="stylesheet" href="${url}/sheet"><p style="background: url(${url}/style)">x</p>`,
    `<video poster="${url}/poster"></video><object data="${url}/object"></object><meta http-equiv="refresh" content="0;url=${url}/refresh">`,
    `\`\`\`"><img src=${url}/language>\n</code></pre><img src=${url}/code>\n\`\`\``,
    `$\\href{${url}/math}{x} \\includegraphics{${url}/graphic} \\style{background:url(${url}/style)}{x}$ <br onclick="window.ran = true">`,
    'The end',
  ].join('\n\n');

/** The page without its CSP, so that the first guard is tested alone. */
function pageWithoutPolicy(_, response) {
  const page = readFileSync(inProject('www/index.html'), 'utf8');
  response.writeHead(200, { 'content-type': 'text/html' }).end(page.replace('Content-Security-Policy', 'x-none'));
}

async function startListener(test) {
  const heard = [];
  const { url, close } = await serve({
    routes: { '/': (request, response) => (heard.push(request.url), response.end()) },
  });
  test.after(close);
  return { url, heard };
}

/** Adds a remote image and a handler, as a hole in the first guard would, and waits for the image's fate. */
function inject(page, url) {
  return page.evaluate(async (url) => {
    const image = new Image();
    image.setAttribute('onerror', 'window.injected = true');
    image.src = `${url}/control`;
    await new Promise((resolve) => image.addEventListener('error', resolve));
    return window.injected === true;
  }, url);
}

describe('hostile text in the app', LIMIT, () => {
  const startApp = useApp();

  it('runs nothing and fetches nothing, from a model, a tool or an import, even without the CSP', async (test) => {
    const { url, heard } = await startListener(test);
    const text = hostileText(url);
    const app = await startApp(test, { '/bare.html': pageWithoutPolicy });
    await app.page.goto(`${app.url}/bare.html`);
    async function assertInert() {
      assert.equal(
        await app.page
          .locator('body')
          .locator('img, script, iframe, style, link, video, object, meta, image, .row [style]')
          .count(),
        0,
      );
      const attributes = await app.page
        .locator('body *')
        .evaluateAll((all) => all.flatMap((element) => element.getAttributeNames()));
      assert.deepEqual(
        attributes.filter((name) => name.startsWith('on')),
        [],
      );
      const links = await app.page
        .locator('main a[href]')
        .evaluateAll((all) => all.map(({ protocol, rel }) => `${protocol} ${rel}`));
      assert.deepEqual([...new Set(links)], ['http: noopener noreferrer']);
    }

    const reply = (await app.ask('Go')).think(text).say(text);
    await app.page.locator('#draft .markdown').getByText('The end').waitFor();
    await assertInert();
    // The clock quotes an unknown city in its result.
    reply
      .call(
        'get_time',
        JSON.stringify({ message: 'Looking', city: '<img src=x onerror=ran=true>', timeZone: 'Nowhere' }),
      )
      .end();
    (await app.model.next()).call('get_locale', JSON.stringify({ reason: text.split('\n')[0] })).end();
    await app.button('Approve').waitFor();
    await app.see('the one that <img');
    await assertInert();

    const messages = [
      { role: 'user', content: text },
      {
        role: 'assistant',
        content: '',
        tool_calls: [{ id: 'c', type: 'function', function: { name: 'tool', arguments: JSON.stringify({ text }) } }],
      },
      { role: 'tool', tool_call_id: 'c', content: text },
      { role: 'assistant', content: `${text} of the import` },
    ];
    await app.transfer('drop', 'nav', 'hostile.json', JSON.stringify(messages));
    await app.chats.getByRole('link', { name: '<img src' }).click();
    await app.see('The end of the import');
    await app.page.getByRole('searchbox').fill('onerror');
    await app.page.locator('.snippet').first().waitFor();
    await assertInert();

    assert.equal(await inject(app.page, url), true, 'this page has no CSP');
    assert.deepEqual(heard, ['/control']);
    assert.equal(await app.page.evaluate(() => window.ran), undefined);
  });

  it('has a CSP that stops a remote image and a handler', async (test) => {
    const { url, heard } = await startListener(test);
    const app = await startApp(test);
    assert.equal(await inject(app.page, url), false);
    assert.deepEqual(heard, []);
  });
});
