import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { describe, it } from 'node:test';
import { inProject } from '../../scripts/paths.js';
import { freePort } from '../../scripts/ports.js';
import { LIMIT, useApp } from './app.js';

/** Runs `npm run bucket`, and resolves the fields that it says to fill in. */
async function printedSettings(test) {
  const env = { ...process.env, PORT: String(await freePort()) };
  const child = spawn(process.execPath, [inProject('scripts/run.js'), 'bucket'], {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const closed = once(child, 'close');
  test.after(() => (child.kill(), closed));
  const fields = {};
  for await (const line of createInterface(child.stdout)) {
    const [, label, value] = /^ {2}(.+?) {2,}(.+)$/.exec(line) ?? [];
    if (label) fields[label] = value;
    if (label === 'Secret key') return fields;
  }
  assert.fail('the bucket did not start');
}

describe("the app's sync", LIMIT, () => {
  const [startLaptop, startPhone] = [useApp(), useApp()];

  it('brings a chat to another profile through the local bucket, names a wrong passphrase, asks before a move, and stores no secret', async (test) => {
    const [settings, folder] = [await printedSettings(test), crypto.randomUUID()];
    async function turnOn(app, passphrase, chosen = folder) {
      for (const [label, value] of Object.entries({
        ...settings,
        'Folder in the bucket (optional)': chosen,
        'Sync passphrase': passphrase,
      })) {
        await app.page.getByLabel(label, { exact: true }).fill(value);
      }
      await app.button('Save and sync').click();
    }
    const status = (app, text) => app.page.getByRole('dialog').getByText(text).waitFor();
    const [laptop, phone] = [await startLaptop(test), await startPhone(test)];

    await laptop.exchange('Is the ferry running?', 'At noon');
    await laptop.button('Sync is off').click();
    await turnOn(laptop, 'correct horse');
    await status(laptop, 'Synced at');
    await laptop.button('Close').click();

    await phone.button('Sync is off').click();
    await turnOn(phone, 'wrong horse');
    await status(phone, 'This bucket has another sync passphrase.');
    await turnOn(phone, 'correct horse');
    await status(phone, 'Synced at');
    await phone.button('Close').click();
    await phone.chats.getByText('Is the ferry running?').click();
    await phone.see('At noon');

    await phone.exchange('And back?', 'At six');
    await laptop.see('At six');
    assert.deepEqual(await laptop.texts(), ['Is the ferry running?', 'At noon', 'And back?', 'At six']);

    await phone.page.getByRole('button', { name: /^Sync/ }).click();
    await turnOn(phone, 'correct horse', `${folder}-new`);
    await status(phone, 'Nothing has been sent.');
    await Promise.all([laptop.exchange('From the laptop', 'One'), phone.button('Close').click()]);
    await phone.exchange('From the phone', 'Two');
    await phone.page.getByRole('button', { name: /^Sync/ }).click();
    await turnOn(phone, 'correct horse');
    await status(phone, 'Synced at');
    await phone.button('Close').click();
    await phone.button('Show that version').click();
    await phone.see('From the laptop');

    await phone.page.getByRole('button', { name: /^Sync/ }).click();
    await turnOn(phone, 'correct horse', `${folder}-new`);
    await phone.button('Send my chats here').click();
    await status(phone, 'Synced at');

    const stored = await laptop.stored();
    assert.deepEqual(
      [folder, settings['Secret key'], 'correct horse'].map((text) => stored.includes(text)),
      [true, false, false],
    );
    await laptop.reload();
    await laptop.button('Sync needs its credentials').waitFor();
  });
});
