import { html } from 'htm/preact';
import { drafts } from '../drafts.js';
import { liveTurns } from '../live-turns.js';
import { lock } from '../lock.js';
import { notices } from '../notices.js';
import { Dialog } from './dialog.js';
import { useForm } from './use-form.js';

/**
 * Offers to store a secret, which takes a passphrase.
 * @param {{ label: string }} props Others go to the checkbox.
 */
export function Remember({ label, ...rest }) {
  return lock.hasPassphrase
    ? html`<label class="check"><input type="checkbox" ...${rest} /> ${label}</label>`
    : html`<p class="hint">Keys are not stored, so a reload forgets them. With a passphrase lock, you can have them remembered.</p>`;
}

/** @param {{ onClose: () => void }} props */
export function LockSettings({ onClose }) {
  const form = useForm({ passphrase: '', again: '' });
  const { hasPassphrase } = lock;
  async function save() {
    const { passphrase, again } = form.fields;
    if (passphrase !== again) throw new Error('The two passphrases differ.');
    if (!hasPassphrase && liveTurns.here.size + liveTurns.elsewhere.size > 0)
      throw new Error('Wait for the reply that is under way, or stop it.');
    await drafts.save();
    await lock.setPassphrase(passphrase);
    if (!hasPassphrase) return;
    notices.announce('The passphrase was changed.');
    onClose();
  }
  const action = hasPassphrase ? 'Change the passphrase' : 'Encrypt and lock';
  return html`<${Dialog} title="Passphrase lock" onClose=${onClose}>
    <p>${
      hasPassphrase
        ? 'Your chats, drafts and settings are encrypted in this browser. Each tab asks for the passphrase when it opens.'
        : 'A passphrase encrypts your chats, drafts and settings in this browser, and your backups. If you lose it, nobody can get them back.'
    }</p>
    ${hasPassphrase && html`<button type="button" class="primary" onClick=${() => lock.close()}>Lock now</button>`}
    <form onSubmit=${form.handler(save)}>
      ${form.failure}
      <label>New passphrase <input type="password" autocomplete="new-password" minlength="8" required ...${form.bound('passphrase')} /></label>
      <label>The same again <input type="password" autocomplete="new-password" required ...${form.bound('again')} /></label>
      <div class="buttons"><button class=${hasPassphrase ? '' : 'primary'}>${form.isWorking ? 'Encrypting…' : action}</button></div>
    </form>
  <//>`;
}
