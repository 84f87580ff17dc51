import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { LIMIT, startServer, useApp } from './app.js';
import { useBucket } from './bucket.js';

const PASSPHRASE = 'correct horse';

const status = (app, text) => app.page.getByRole('dialog').getByText(text).first().waitFor();
const openSync = (app) => app.page.locator('#sync-status').click();
const closeSync = (app) => app.button('Close').click();

/** Makes one whole exchange on each device in turn. */
async function exchange(...devices) {
  for (const { page } of devices) await page.evaluate(async () => (await import('./syncing.js')).syncing.now());
}

describe("the app's sync", LIMIT, () => {
  const [startLaptop, startPhone, settings] = [useApp(), useApp(), useBucket()];

  async function fillIn(app, folder, others) {
    for (const [label, value] of Object.entries({ ...settings, 'Folder in the bucket (optional)': folder, ...others }))
      await app.page.getByLabel(label, { exact: true }).fill(value);
    await app.button('Save and sync').click();
  }

  async function begin(app, folder) {
    await fillIn(app, folder, { 'Sync passphrase': PASSPHRASE });
    await status(app, 'No device has synced to this folder yet');
    await app.fill({ 'The same again': PASSPHRASE });
    await app.button('Save and sync').click();
  }

  async function join(app, folder, passphrase = PASSPHRASE) {
    await openSync(app);
    await fillIn(app, folder, { 'Sync passphrase': passphrase });
    await status(app, 'Synced at');
    await closeSync(app);
  }

  /** Two devices that both show the chat "Ferry?". */
  async function startBoth(test) {
    const [laptop, phone, folder] = [await startLaptop(test), await startPhone(test), crypto.randomUUID()];
    await laptop.exchange('Ferry?', 'At noon');
    await openSync(laptop);
    await begin(laptop, folder);
    await status(laptop, 'Synced at');
    await closeSync(laptop);
    await join(phone, folder);
    await phone.chats.getByText('Ferry?').click();
    await phone.see('At noon');
    return { laptop, phone, folder };
  }

  /** Cuts the device off from the bucket, and resolves the function that ends that. */
  async function cutOff({ page }) {
    await page.route(`${settings.Endpoint}/**`, (route) => route.abort());
    return () => page.unrouteAll();
  }

  /** Both devices show a call that waits, which the laptop then runs while the phone is cut off. */
  async function approveWhilePhoneIsBehind(test) {
    const { laptop, phone } = await startBoth(test);
    (await laptop.ask('Where am I?')).call('get_locale', '{"reason":"To know"}').end();
    await laptop.button('Approve').waitFor();
    await exchange(laptop, phone);
    await phone.button('Approve').waitFor();
    const reconnect = await cutOff(phone);
    await laptop.button('Approve').click();
    await laptop.finish(await laptop.model.next(), 'In Bergen');
    return { laptop, phone, reconnect };
  }

  it('confirms the first passphrase, names a wrong one, tells a second tab, and stores no secret', async (test) => {
    const [laptop, phone, folder] = [await startLaptop(test), await startPhone(test), crypto.randomUUID()];
    await laptop.exchange('Ferry?', 'At noon');
    await openSync(laptop);
    await fillIn(laptop, folder, { 'Sync passphrase': 'correct hoarse' });
    await laptop.fill({ 'The same again': PASSPHRASE });
    await laptop.button('Save and sync').click();
    assert.match(await laptop.alertInView(), /The two passphrases differ/);
    await fillIn(laptop, folder, { 'Sync passphrase': PASSPHRASE });
    await status(laptop, 'Synced at');
    await closeSync(laptop);

    await openSync(phone);
    await fillIn(phone, folder, { 'Sync passphrase': 'wrong horse' });
    await status(phone, 'This bucket has another sync passphrase.');
    await closeSync(phone);
    await join(phone, folder);
    await phone.chats.getByText('Ferry?').click();
    await phone.exchange('And back?', 'At six');
    await laptop.see('At six');
    assert.deepEqual(await laptop.texts(), ['Ferry?', 'At noon', 'And back?', 'At six']);

    const second = await laptop.openTab();
    await second.page.locator('#sync-status', { hasText: 'Synced at' }).waitFor();
    await second.page.close();
    const stored = await laptop.stored();
    assert.deepEqual(
      [folder, settings['Secret key'], PASSPHRASE].map((text) => stored.includes(text)),
      [true, false, false],
    );
    await laptop.reload();
    await laptop.button('Sync needs its credentials').click();

    // Turning off takes no credentials, and frees the chats for another bucket.
    await laptop.button('Turn off').click();
    await laptop.button('Turn it off').click();
    await laptop.button('Turn it off').waitFor({ state: 'detached' });
    await status(laptop, 'Sync is off');
    await begin(laptop, `${folder}-new`);
    await status(laptop, 'Synced at');
  });

  it('shows what is unsent, and offers the branch on which the other device went on', async (test) => {
    const { laptop, phone } = await startBoth(test);
    await cutOff(phone);
    await laptop.exchange('From the laptop', 'One');
    await phone.exchange('From the phone', 'Two');
    await phone.button('Sync is offline, 1 unsent').waitFor();
    await openSync(phone);
    let release;
    const released = new Promise((resolve) => (release = resolve));
    await phone.page.route(`${settings.Endpoint}/**`, (route) => released.then(() => route.continue()));
    await phone.button('Sync now').click();
    await status(phone, 'Syncing now…');
    release();
    await status(phone, 'Synced at');
    await closeSync(phone);
    await phone.button('Show that version').click();
    await phone.see('From the laptop');
  });

  it('says that a wrong folder is new, sends nothing there unasked, and keeps a deletion', async (test) => {
    const { laptop, phone, folder } = await startBoth(test);
    await openSync(phone);
    await begin(phone, `${folder}-typo`);
    await status(phone, 'Nothing has been sent.');
    await closeSync(phone);
    await laptop.option('Ferry?', 'Delete');
    await laptop.button('Undo').waitFor({ state: 'detached' });
    await exchange(laptop);
    await join(phone, folder);
    await exchange(phone, laptop);
    for (const app of [phone, laptop]) await app.page.getByText('No chats yet').waitFor();

    await openSync(phone);
    await begin(phone, `${folder}-new`);
    await phone.button('Send my chats here').click();
    await status(phone, 'Synced at');
  });

  it("brings a chat's endpoint without its key, so that the chat works on both devices", async (test) => {
    const [{ laptop, phone }, cloud] = [await startBoth(test), await startServer(test)];
    const label = `${new URL(cloud.baseURL).host} (small)`;
    async function assertAsksWith(app, key) {
      await app.idle();
      await app.enter(`With ${key}`);
      const reply = await cloud.next();
      assert.equal(reply.headers.authorization, `Bearer ${key}`);
      await app.finish(reply, 'Yes');
    }
    await laptop.button('Model settings').click();
    await laptop.fill({ 'Base URL': cloud.baseURL, Model: 'small', 'API key': 'laptop-key' });
    await laptop.button('Save only').click();
    await laptop.setUp(label);
    await exchange(laptop, phone);
    await phone.see('Enter it again');
    await phone.useEndpoint({ 'API key': 'phone-key' });
    await assertAsksWith(phone, 'phone-key');

    await phone.button('Model settings').click();
    await phone.page.getByLabel('Saved endpoints').selectOption('');
    await phone.fill({ 'Base URL': cloud.baseURL, Model: 'large', 'API key': 'phone-key' });
    await phone.button('Use this endpoint').click();
    await phone.page.getByRole('status').getByText('large at').waitFor();
    await exchange(phone, laptop);
    await laptop.page.getByRole('status').getByText('large at').waitFor();
    await assertAsksWith(laptop, 'laptop-key');
  });

  it('makes two versions of a call that the devices settled in different ways', async (test) => {
    const { laptop, phone, reconnect } = await approveWhilePhoneIsBehind(test);
    await laptop.exchange('Weather?', 'Rain');
    await phone.button('Deny').click();
    await phone.finish(await phone.model.next(), 'I cannot tell');
    await reconnect();
    await exchange(laptop, phone, laptop);
    for (const [app, own, other] of [
      [laptop, 'Rain', 'I cannot tell'],
      [phone, 'I cannot tell', 'Rain'],
    ]) {
      const versions = app.page.getByRole('group', { name: /^Version \d of 2$/ });
      await versions.waitFor();
      assert.equal((await app.texts()).at(-1), own);
      await versions.locator('button:enabled').click();
      await app.log.getByText(other).waitFor();
    }
  });

  it('offers no Retry for a call that both approved, and keeps the turns of the device that ran it', async (test) => {
    const { laptop, phone, reconnect } = await approveWhilePhoneIsBehind(test);
    await phone.button('Approve').click();
    await phone.see('Waiting for sync');
    assert.equal(await phone.button('Retry').count(), 0);
    await reconnect();
    await exchange(laptop, phone);
    await phone.see('In Bergen');
    assert.deepEqual(await phone.texts(), await laptop.texts());
  });

  it('keeps a draft, with its setup, whose chat the other device deletes while it is out of view', async (test) => {
    const { laptop, phone } = await startBoth(test);
    await phone.setUp('The built-in model', { 'System prompt': 'Be brief.' });
    await phone.box.fill('Unsent words');
    await phone.button('New chat').click();
    await exchange(phone, laptop);
    await laptop.option('Ferry?', 'Delete');
    await laptop.button('Undo').waitFor({ state: 'detached' });
    await exchange(laptop, phone);
    await phone.page.getByRole('list', { name: 'Drafts' }).getByText('Unsent words').click();
    await phone.button('Send').click();
    const sent = await phone.model.next();
    assert.deepEqual(
      sent.body.messages.map(({ content }) => content),
      ['Be brief.', 'Unsent words'],
    );
    await phone.finish(sent, 'Kept');
    await exchange(phone, laptop);
    await laptop.chats.getByText('Unsent words').waitFor();
  });

  it('names a chat that is held up, and does not sign out while it is', async (test) => {
    const { laptop, phone } = await startBoth(test);
    const reconnect = await cutOff(phone);
    for (const [app, kind] of [
      [laptop, 'Agent'],
      [phone, 'Session'],
    ]) {
      await app.page.evaluate(() => (location.hash = 'chat=same.jsonl'));
      await app.page.getByRole('radio', { name: kind }).check();
      await app.exchange(`${kind} chat`, 'Yes');
    }
    await reconnect();
    await exchange(laptop, phone);
    await phone.button('Sync has 1 held up').click();
    assert.match(
      await phone.page.getByRole('list', { name: 'Held up' }).textContent(),
      /Session chat is held up.*Fork it/,
    );
    await phone.button('Sign out').click();
    await phone.button('Sign out and erase').click();
    assert.match(await phone.alertInView(), /still signed in.*held up/);
  });

  it('changes the passphrase, and opens the bucket with the newest recovery key alone', async (test) => {
    const { laptop, phone, folder } = await startBoth(test);
    async function keepKey(app) {
      const key = await app.page.locator('#recovery-key').textContent();
      await app.button('I have kept it').click();
      return key;
    }
    await openSync(laptop);
    await laptop.button('Make a recovery key').click();
    await laptop.button('Make the key').click();
    const first = await keepKey(laptop);
    await laptop.button('Change the passphrase').click();
    await laptop.fill({ 'New passphrase': 'battery staple', 'The same again': 'battery staple' });
    await laptop.button('Change it').click();
    const second = await keepKey(laptop);
    await laptop.button('Done').click();
    await status(laptop, 'Synced at');
    await closeSync(laptop);

    await phone.exchange('Meanwhile', 'Kept');
    await openSync(phone);
    await status(phone, 'another sync passphrase');
    await phone.button('Use a recovery key').click();
    const fresh = { 'New sync passphrase': 'a third phrase', 'The same again': 'a third phrase' };
    await fillIn(phone, folder, { 'Recovery key': first, ...fresh });
    assert.match(await phone.alertInView(), /Only the newest one does/);
    await fillIn(phone, folder, { 'Recovery key': second, ...fresh });
    assert.notEqual(await keepKey(phone), second);
    await status(phone, 'Synced at');
    await join(laptop, folder, 'a third phrase');
    await laptop.see('Kept');
  });

  it('signs out only when the bucket has everything, and then leaves nothing', async (test) => {
    const { phone, folder } = await startBoth(test);
    async function signOut() {
      await openSync(phone);
      await phone.button('Sign out').click();
      await phone.button('Sign out and erase').click();
    }
    async function assertRefused(words) {
      await signOut();
      assert.match(await phone.alertInView(), words);
      await phone.button('Stay').click();
      await closeSync(phone);
    }
    const reconnect = await cutOff(phone);
    await phone.box.fill('Last words');
    await assertRefused(/“Ferry\?” has something that you have not sent/);
    await phone.exchange('Last words', 'Farewell');
    await assertRefused(/cannot be reached/);
    await reconnect();
    await signOut();
    await phone.button('Sync is off').waitFor();
    assert.doesNotMatch(await phone.stored(), /Ferry|Last words|Farewell/);
    await join(phone, folder);
    await phone.chats.getByText('Ferry?').click();
    await phone.see('Farewell');
  });
});
