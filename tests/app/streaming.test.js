import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { LIMIT, useApp } from './app.js';

/** Each of these reads differently before its end has arrived. */
const REPLY = [
  'See [a][1], **bold** and [b][2] at https://example.com/a_b.',
  'A heading\n---',
  '| $|x|$ | b |\n|---|--:|\n| `c|d` | [a][1] |',
  '1. One $ x^2 $\n\n   More 3$\\times$4\n2. Two 😀\n   ```js\n   const a = "$b$";\n   ```',
  '> Quoted [a][1]\n> - nested',
  'So $$a\n=\n- b$$ for $5 or $10',
  '请访问 https://example.com，然后点击登录。',
  '[1]: https://en.wikipedia.org/wiki/Tide "Tides"\n[2]: https://example.org/b',
].join('\n\n');

/** Runs in the page. The order of attributes depends on when each was set, and is no part of the look. */
function describeTree(root) {
  const attributes = (node) =>
    [...node.attributes]
      .map(({ name, value }) => `${name}=${value}`)
      .filter((text) => text !== 'class=')
      .sort();
  const describe = (node) =>
    node instanceof Element
      ? `<${node.localName} ${attributes(node)}>${[...node.childNodes].map(describe).join('')}</>`
      : node.nodeValue;
  return describe(root);
}

describe('a reply that streams into the app', LIMIT, () => {
  const startApp = useApp();

  it('ends as the same page as after a reload, whatever the size of its pieces', async (test) => {
    const app = await startApp(test);
    async function shown() {
      await app.log.locator('.hljs-keyword').waitFor();
      await app.log.locator('math').nth(3).waitFor();
      return app.log.locator('.markdown').evaluate(describeTree);
    }
    const pages = new Set();
    for (const size of [1, 2, 3, 5, 8, 13, 21, 55, 144, REPLY.length]) {
      await app.button('New chat').click();
      const reply = await app.ask('Go');
      for (let at = 0; at < REPLY.length; at += size) {
        reply.say(REPLY.slice(at, at + size));
        // Each piece is drawn before the next is sent. The engine holds back half of an emoji.
        await app.page.evaluate(
          async (length) => {
            const { navigation } = await import('./navigation.js');
            while ((navigation.chat.snapshot.draft?.content.length ?? 0) < length)
              await new Promise((resolve) => setTimeout(resolve));
            await new Promise((resolve) => setTimeout(resolve));
          },
          REPLY.slice(0, at + size).replace(/[\ud800-\udbff]$/, '').length,
        );
      }
      reply.end();
      await app.idle();
      const streamed = await shown();
      await app.reload();
      assert.equal(streamed, await shown(), `in pieces of ${size}`);
      pages.add(streamed);
    }
    assert.equal(pages.size, 1);
    assert.deepEqual(await app.log.getByRole('link').evaluateAll((all) => [...new Set(all.map(({ href }) => href))]), [
      'https://en.wikipedia.org/wiki/Tide',
      'https://example.org/b',
      'https://example.com/a_b',
      'https://example.com/',
    ]);
  });
});
