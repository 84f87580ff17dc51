import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import axe from 'axe-core';
import { LIMIT, PNG, useApp } from './app.js';

const SIZES = { desktop: { width: 1200, height: 800 }, phone: { width: 375, height: 700 } };
const ANSWER = '## Plan\n\n- A [link](https://example.com) and `code`\n\n> Quoted\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```js\nlet line = "' + 'long '.repeat(40) + '";\n```';

describe("the app's accessibility", LIMIT, () => {
  const startApp = useApp();

  for (const [size, viewport] of Object.entries(SIZES)) {
    it(`has no serious finding and fits the screen, light and dark: ${size}`, async (test) => {
      const app = await startApp(test);
      const { page } = app;
      await page.setViewportSize(viewport);
      await page.evaluate(axe.source);
      async function check(view) {
        for (const colorScheme of ['light', 'dark']) {
          await page.emulateMedia({ colorScheme });
          const { violations, passes } = await page.evaluate(() => window.axe.run());
          const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
          assert.deepEqual(serious.map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html)}`), [], `${view}, ${colorScheme}`);
          assert.ok(passes.some(({ id }) => id === 'color-contrast'));
        }
        const overflowing = await page.locator('html, #scroller').evaluateAll((all) => all.filter((box) => box.scrollWidth > box.clientWidth).length);
        assert.equal(overflowing, 0, `${view} scrolls sideways`);
      }

      await app.pick('Attach files', [{ name: 'dot.png', content: PNG }]);
      await check('a new chat');
      (await app.ask('Plan a trip')).refuse(400, 'Unknown model');
      await app.button('Retry').waitFor();
      await check('an error');
      await app.button('Retry').click();
      await app.finish(await app.model.next(), 'No');
      await app.button('Regenerate').click();
      (await app.model.next()).think('Hmm').say(ANSWER).call('get_locale', '{"reason":"To know"}').end();
      await app.button('Approve').waitFor();
      await check('a reply with an approval');

      await app.button('Model settings').press('Enter');
      await check('the settings');
      await page.keyboard.press('Escape');
      await page.locator('[aria-label="Model settings"]:focus').waitFor();

      if (size === 'phone') await app.button('Show chats').click();
      await page.getByRole('searchbox').fill('plan');
      await page.locator('.snippet').first().waitFor();
      await check('a search');
      await app.button('Options for Plan a trip').click();
      await check("a chat's options");
    });
  }
});
