import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { describe, it } from 'node:test';
import { LIMIT, PASSPHRASE, useApp } from './app.js';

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
    await app.setLock();
    await other.button('Unlock').waitFor();
    await app.unlock('a wrong one');
    await app.see('does not open it');
    await app.unlock();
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
    await app.unlock();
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
    await app.setLock();
    await app.unlock();
    await app.exchange('Confidential', 'Quite');
    const other = await app.openTab();
    await other.unlock();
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
    await app.unlock();
    await app.see('Quite');
    assert.deepEqual([await app.box.inputValue(), prompts], ['Last words', []]);
  });

  it('leaves no draft in localStorage that another tab types while the lock is being set', async (test) => {
    const app = await startApp(test);
    const other = await app.openTab();
    await other.idle();
    await other.page.evaluate(() => {
      const box = document.getElementById('message');
      setInterval(() => {
        if (document.body.inert) return;
        box.value = sessionStorage.typed = `${box.value}Confidential `;
        box.dispatchEvent(new InputEvent('input', { bubbles: true }));
      }, 20);
    });
    await app.setLock();
    await other.button('Unlock').waitFor();
    const typed = await other.page.evaluate(() => sessionStorage.typed);
    assert.doesNotMatch(await app.stored(), /Confidential/);
    await other.unlock();
    assert.equal(await other.box.inputValue(), typed);
  });

  it('asks for the old passphrase to change or remove the lock, and says when it is done', async (test) => {
    const app = await startApp(test);
    await app.exchange('Confidential', 'Quite');
    await app.setLock();
    await app.unlock();
    await app.button('Model settings').click();
    await app.fill({ 'API key': 'key-to-keep' });
    await app.page.getByLabel('Remember the key').check();
    await app.button('Use this endpoint').click();

    await app.button('Lock').click();
    await app.fill({
      'Current passphrase': 'a wrong one',
      'New passphrase': 'close sesame',
      'The same again': 'close sesame',
    });
    await app.button('Change the passphrase').click();
    assert.match(await app.alertInView(), /does not open it/);
    await app.fill({ 'Current passphrase': PASSPHRASE });
    await app.button('Change the passphrase').click();
    await app.page.getByRole('dialog').getByText('The passphrase was changed').waitFor();

    await app.button('Remove the lock…').click();
    await app.fill({ 'Current passphrase': PASSPHRASE });
    await app.button('Remove the lock').click();
    assert.match(await app.alertInView(), /does not open it/);
    await app.fill({ 'Current passphrase': 'close sesame' });
    await app.button('Remove the lock').click();
    await app.page.getByRole('dialog').getByText('Enter it again').waitFor();
    await app.button('Close').click();
    await app.see('Quite');

    const [download] = await Promise.all([app.page.waitForEvent('download'), app.button('Back up').click()]);
    const elsewhere = await startApp(test);
    await elsewhere.pick('Import', [
      { name: download.suggestedFilename(), content: await readFile(await download.path()) },
    ]);
    await elsewhere.see('Imported 1 chat.');

    await app.setLock('a third one');
    await app.unlock('a third one');
    await app.see('Quite');
  });

  it('erases everything while another tab is in a turn, and leaves both tabs empty and unlocked', async (test) => {
    const app = await startApp(test);
    for (let round = 0; round < 3; round++) {
      await app.setLock();
      await app.unlock();
      const reply = await app.ask('Confidential');
      const streaming = setInterval(() => reply.say('Word '), 10);
      test.after(() => clearInterval(streaming));
      await app.box.fill('Unfinished');
      const other = await app.openTab();
      await other.button('I have lost the passphrase').click();
      await other.button('Erase everything').click();
      for (const tab of [other, app]) await tab.page.getByText('No chats yet').waitFor();
      clearInterval(streaming);
      assert.equal(await app.box.inputValue(), '');
      await other.page.close();
    }
  });
});
