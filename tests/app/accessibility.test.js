import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import axe from 'axe-core';
import { LIMIT, PNG, useApp } from './app.js';

const ANSWER =
  '## Plan\n\n- A [link](https://example.com) and `code`\n\n> Quoted\n\n$$x^2 = \\frac{1}{2}$$\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```js\nlet line = "' +
  'long '.repeat(40) +
  '";\n```';

describe("the app's accessibility", LIMIT, () => {
  const startApp = useApp();

  for (const size of ['desktop', 'phone']) {
    it(`has no serious finding and fits the screen, light and dark: ${size}`, async (test) => {
      const app = await startApp(test);
      const { page } = app;
      await (size === 'phone' ? app.asPhone() : page.setViewportSize({ width: 1200, height: 800 }));
      await page.evaluate(axe.source);
      async function check(view) {
        for (const colorScheme of ['light', 'dark']) {
          await page.emulateMedia({ colorScheme });
          const { violations, passes } = await page.evaluate(() => window.axe.run());
          const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
          assert.deepEqual(
            serious.map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html)}`),
            [],
            `${view}, ${colorScheme}`,
          );
          if (process.env.SCREENSHOTS)
            await page.screenshot({ path: `${process.env.SCREENSHOTS}/${size} ${colorScheme} ${view}.png` });
          assert.ok(passes.some(({ id }) => id === 'color-contrast'));
        }
        const overflowing = await page
          .locator('html, #scroller')
          .evaluateAll((all) => all.filter((box) => box.scrollWidth > box.clientWidth).length);
        assert.equal(overflowing, 0, `${view} scrolls sideways`);
      }

      await app.pick('Attach files', [{ name: 'dot.png', content: PNG }]);
      await app.button('Remove dot.png').waitFor();
      await check('a new chat');
      (await app.ask('Plan a trip')).refuse(400, 'Unknown model');
      await app.button('Retry').waitFor();
      await check('an error');
      await app.button('Retry').click();
      (await app.model.next())
        .say('No')
        .cite('https://example.com', 'Timetable')
        .end('length', { model: 'scripted', usage: { prompt_tokens: 12, completion_tokens: 1 } });
      await app.button('Continue').waitFor();
      await app.button('Edit').click();
      await check('a cut reply and an edit');
      await app.button('Cancel').click();
      await app.button('Regenerate').click();
      (await app.model.next()).think('Hmm').say(ANSWER).call('get_locale', '{"reason":"To know"}').end();
      await app.button('Approve').waitFor();
      await check('a reply with an approval');

      await app.button('Model settings').press('Enter');
      await page.getByLabel('Preset').selectOption('Anthropic');
      await check('the settings');
      await page.keyboard.press('Escape');
      await page.locator('[aria-label="Model settings"]:focus').waitFor();

      await app.button("This chat's setup").click();
      await check("a chat's setup");
      await page.keyboard.press('Escape');

      if (size === 'phone') await app.button('Show chats').click();
      for (const name of ['Sync is off', 'Set a lock']) {
        await app.button(name).click();
        await check(name);
        await app.button('Close').click();
      }
      await page.getByRole('searchbox').fill('plan');
      await page.locator('.snippet').first().waitFor();
      await check('a search');
      await app.button('Options for Plan a trip').click();
      await check("a chat's options");
      await app.button('Delete').click();
      await app.button('Undo').waitFor();
      await check('a deletion');

      if (size === 'phone') await app.button('Show chats').click();
      await app.button('Set a lock').click();
      await app.fill({ 'New passphrase': 'open sesame', 'The same again': 'open sesame' });
      await app.button('Encrypt and lock').click();
      await app.button('Unlock').waitFor();
      await page.evaluate(axe.source);
      await check('the lock');
    });
  }
});
