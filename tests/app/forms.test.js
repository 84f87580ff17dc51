import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { serve } from '../../scripts/static-server.js';
import { LIMIT, PNG, useApp } from './app.js';

describe("the app's forms", LIMIT, () => {
  const startApp = useApp();

  for (const width of [320, 390]) {
    it(`show an error in view and in plain words, and open the options that it is about: ${width} px`, async (test) => {
      const app = await startApp(test);
      await app.asPhone(width);
      await app.button('Model settings').click();
      const options = app.page.getByText('More options');
      for (const [label, mistake, words] of [
        ['Most tokens', '0', /whole number/],
        ['Headers', 'no colon', /on a line of its own/],
        ['Request options', '{', /JSON object/],
      ]) {
        await options.click();
        await app.fill({ [label]: mistake });
        await options.click();
        await app.button('Use this endpoint').press('Enter');
        assert.match(await app.alertInView(), words);
        await app.fill({ [label]: '' });
        await options.click();
      }
      await app.fill({ 'Base URL': `http://:password@${new URL(app.url).host}/v1` });
      await app.button('Use this endpoint').press('Enter');
      assert.match(await app.alertInView(), /^Take the user and password out of the Base URL/);
      await app.page.keyboard.press('Escape');

      await app.button('Show chats').press('Enter');
      await app.page.locator('#new-chat:focus').waitFor();
      await app.button('Sync is off').press('Enter');
      const fields = {
        Endpoint: app.url,
        Bucket: 'b',
        'Folder in the bucket (optional)': '../up',
        'Access key': 'a',
        'Secret key': 's',
        'Sync passphrase': 'p',
      };
      for (const [label, value] of Object.entries(fields))
        await app.page.getByLabel(label, { exact: true }).fill(value);
      await app.button('Save and sync').press('Enter');
      assert.match(await app.alertInView(), /^The Folder cannot have/);
    });
  }

  it('keep what was typed through Escape and through the presets, until it is discarded', async (test) => {
    const app = await startApp(test);
    const typed = { 'Base URL': `${app.url}/other`, 'API key': 'key', Model: 'mine' };
    const shown = () =>
      Promise.all(
        ['Base URL', 'API key', 'Model'].map((label) =>
          app.page
            .getByRole('dialog')
            .getByLabel(label, { exact: label === 'Model' })
            .inputValue(),
        ),
      );
    await app.button('Model settings').click();
    await app.fill(typed);
    await app.page.getByLabel('Preset').press('ArrowDown');
    assert.deepEqual(await shown(), ['http://localhost:11434/v1', '', '']);
    await app.page.keyboard.press('ArrowUp');
    await app.page.keyboard.press('Escape');
    await app.button('Model settings').click();
    assert.deepEqual(await shown(), Object.values(typed));
    await app.button('Discard my changes').click();
    assert.deepEqual(await shown(), [`${app.url}/v1`, '', 'scripted']);
  });

  it('show that the models are being listed', async (test) => {
    const app = await startApp(test);
    let answer;
    const asked = new Promise((resolve) => (answer = resolve));
    const { url, close } = await serve({ routes: { '/': (_, response) => answer(response) } });
    test.after(close);
    await app.button('Model settings').click();
    await app.fill({ 'Base URL': url });
    await app.button('List models').click();
    await app.page.getByText('Listing the models…').waitFor();
    (await asked).writeHead(404, { 'access-control-allow-origin': '*' }).end();
    assert.match(await app.alertInView(), /usually ends in \/v1/);
  });

  it('refuse a system prompt that no send could carry, and list a new chat that has only a prompt', async (test) => {
    const app = await startApp(test);
    await app.button("This chat's setup").click();
    for (const [length, words] of [
      [70_000, /longer than a chat can keep/],
      [30_000, /leaves no room/],
    ]) {
      await app.fill({ 'System prompt': 'x'.repeat(length) });
      await app.button('Save').click();
      assert.match(await app.alertInView(), words);
    }
    await app.fill({ 'System prompt': 'Be a pirate.' });
    await app.button('Save').click();
    await app.button('New chat').click();
    await app.button('Delete the draft Be a pirate.').click();
    await app.button('Undo').click();
    await app.button('New chat').click();
    await app.page.getByRole('list', { name: 'Drafts' }).getByText('Be a pirate.').click();
    assert.equal((await app.exchange('Hello', 'Ahoy')).body.messages[0].content, 'Be a pirate.');
  });

  it('say in plain words that a picture is no export', async (test) => {
    const app = await startApp(test);
    await app.pick('Import', [{ name: 'chats.json', content: PNG }]);
    await app.see('chats.json: The file is neither a zip nor JSON');
  });
});
