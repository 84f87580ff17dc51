import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { describe, it } from 'node:test';
import { LIMIT, useApp } from './app.js';

const PASSPHRASE = 'open sesame';

async function unlock(tab, passphrase = PASSPHRASE) {
  await tab.page.getByRole('main').getByLabel('Passphrase').fill(passphrase);
  await tab.button('Unlock').click();
}

describe("the app's lock", LIMIT, () => {
  const startApp = useApp();

  it('hides chats and drafts in every tab, remembers a key on request, and seals backups', async (test) => {
    const app = await startApp(test);
    await app.exchange('Confidential', 'Quite');
    await app.box.fill('Unfinished');
    await app.button('Model settings').click();
    assert.equal(await app.page.getByLabel('Remember the key').count(), 0);
    await app.button('Close').click();
    const other = await app.openTab();
    await other.idle();
    await app.button('Set a lock').click();
    await app.fill({ 'New passphrase': PASSPHRASE, 'The same again': PASSPHRASE });
    await app.button('Encrypt and lock').click();
    for (const tab of [other, app]) await tab.button('Unlock').waitFor();
    await unlock(app, 'a wrong one');
    await app.see('does not open it');
    await unlock(app);
    await app.see('Quite');
    assert.equal(await app.box.inputValue(), 'Unfinished');

    await app.button('Model settings').click();
    await app.fill({ 'API key': 'key-to-keep' });
    await app.page.getByLabel('Remember the key').check();
    await app.button('Use this endpoint').click();
    await app.box.fill('Unfinished still');
    assert.doesNotMatch(await app.stored(), /Confidential|Unfinished|key-to-keep|sesame/);
    const [download] = await Promise.all([app.page.waitForEvent('download'), app.button('Back up').click()]);
    const backup = { name: download.suggestedFilename(), content: await readFile(await download.path()) };

    await app.button('Lock').click();
    await app.button('Lock now').click();
    await app.button('Unlock').waitFor();
    await unlock(app);
    assert.equal((await app.exchange('More', 'Yes')).headers.authorization, 'Bearer key-to-keep');

    await other.button('I have lost the passphrase').click();
    await other.button('Erase everything').click();
    await other.page.getByText('No chats yet').waitFor();
    await other.pick('Import', [backup]);
    await other.page.getByLabel("The backup's passphrase").fill(PASSPHRASE);
    await other.button('Open').click();
    await other.chats.getByText('Confidential').waitFor();
  });

  it('locks a tab that is being typed in without asking, and keeps what was typed', async (test) => {
    const app = await startApp(test);
    await app.button('Set a lock').click();
    await app.fill({ 'New passphrase': PASSPHRASE, 'The same again': PASSPHRASE });
    await app.button('Encrypt and lock').click();
    await app.button('Unlock').waitFor();
    await unlock(app);
    await app.exchange('Confidential', 'Quite');
    const other = await app.openTab();
    await unlock(other);
    const prompts = [];
    app.page.on('dialog', (dialog) => (prompts.push(dialog.type()), dialog.dismiss()));
    // With this held, the last keystroke is still unsaved when the order to lock comes.
    await app.page.evaluate(
      () =>
        new Promise((held) =>
          navigator.locks.request(
            'chatkeep-demo-drafts',
            () => new Promise((release) => held(void (window.release = release))),
          ),
        ),
    );
    await app.box.pressSequentially('Last words');
    await other.button('Lock').click();
    await other.button('Lock now').click();
    await app.log.waitFor({ state: 'hidden' });
    await app.page.evaluate(() => window.release());
    await unlock(app);
    await app.see('Quite');
    assert.deepEqual([await app.box.inputValue(), prompts], ['Last words', []]);
  });
});
