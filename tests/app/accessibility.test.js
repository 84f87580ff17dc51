import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import axe from 'axe-core';
import { LIMIT, PNG, useApp } from './app.js';
import { useBucket } from './bucket.js';

const ANSWER =
  '## Plan\n\n- A [link](https://example.com) and `code`\n\n> Quoted\n\n$$x^2 = \\frac{1}{2}$$\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```js\nlet line = "' +
  'long '.repeat(40) +
  '";\n```';

describe("the app's accessibility", LIMIT, () => {
  const [startApp, bucket] = [useApp(), useBucket()];

  for (const size of ['desktop', 'phone']) {
    it(`has no serious finding and fits the screen, light and dark: ${size}`, async (test) => {
      const app = await startApp(test);
      const { page } = app;
      await (size === 'phone' ? app.asPhone(320) : page.setViewportSize({ width: 1200, height: 800 }));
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
          .locator('html, #scroller, dialog, .lists')
          .evaluateAll((all) => all.filter((box) => box.scrollWidth > box.clientWidth).length);
        assert.equal(overflowing, 0, `${view} scrolls sideways`);
      }

      // On a touch screen the app takes two quick taps for one, and a key could go to a control that takes the focus just then.
      const press = (name) =>
        app
          .button(name)
          .and(page.locator(':enabled:not(dialog:has(dialog) > *)'))
          .last()
          .evaluate((button) => (button.focus(), button.click()));
      const showChats = () => size === 'phone' && press('Show chats');
      async function checkDialog(button) {
        await press(button);
        await check(button);
        await press('Close');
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
      await checkDialog('Regenerate with another model');
      await checkDialog('Erase message');
      await app.button('Regenerate').click();
      const reply = (await app.model.next()).think('Hmm').say(ANSWER);
      await app.enter('By train, please');
      await app.button('Steer').waitFor();
      await check('a queued message');
      await app.button('Withdraw').click();
      reply.call('get_locale', '{"reason":"To know"}').end();
      await app.button('Approve').waitFor();
      await check('a reply with an approval');

      await app.button('Model settings').press('Enter');
      await page.getByLabel('Preset').selectOption('Anthropic');
      await check('the settings');
      await press('Save only');
      await app.alertInView();
      await check('an error in the settings');
      await page.getByLabel('Preset').selectOption('');
      await press('Save only');
      await page.locator('[aria-label="Model settings"]:focus').waitFor();
      await press('Model settings');
      await page.getByLabel('Saved endpoints').selectOption({ index: 0 });
      await checkDialog('Remove');
      await press('Close');

      await showChats();
      await press('New chat');
      await press("This chat's setup");
      await page.getByRole('switch').check();
      await check("a chat's setup");
      await press('Save');
      (await app.ask('What was the plan?')).call('recall', '{"query":"plan trip"}').end();
      await app.finish(await app.model.next(), 'A trip.');
      await app.log.locator('.snippet').first().waitFor();
      await check('a recall');

      await showChats();
      await checkDialog('Set a lock');
      await press('Sync is off');
      await check('sync while it is off');
      for (const [label, value] of Object.entries({
        ...bucket,
        'Folder in the bucket (optional)': crypto.randomUUID(),
        'Sync passphrase': 'open sesame',
      }))
        await page.getByLabel(label, { exact: true }).fill(value);
      await press('Save and sync');
      await app.fill({ 'The same again': 'open sesame' });
      await check('a first sync');
      await press('Save and sync');
      await app.button('Make a recovery key').waitFor();
      await check('sync while it is on');
      for (const name of ['Change the passphrase', 'Turn off', 'Sign out', 'Make a recovery key'])
        await checkDialog(name);
      await press('Make a recovery key');
      await press('Make the key');
      await app.button('I have kept it').waitFor();
      await check('a recovery key');
      await press('I have kept it');
      await press('Close');

      await page.getByRole('searchbox').fill('plan');
      await page.getByText('Narrow by date').press('Enter');
      await page.locator('nav .snippet').first().waitFor();
      await check('a search');
      await app.button('Options for Plan a trip').click();
      await check("a chat's options");
      await app.button('Delete').click();
      await app.button('Undo').waitFor();
      await check('a deletion');

      await showChats();
      await app.setLock();
      await page.evaluate(axe.source);
      await check('the lock');
      await checkDialog('I have lost the passphrase');
      await app.unlock();
      await showChats();
      await press('Lock');
      await check("the lock's settings");
      await press('Remove the lock…');
      await check('removing the lock');
    });
  }
});
