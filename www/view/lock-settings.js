import { html } from 'htm/preact';
import { useState } from 'preact/hooks';
import { catalogue } from '../catalogue.js';
import { lock } from '../lock.js';
import { secrets } from '../secrets.js';
import { Dialog } from './dialog.js';
import { FormEnd } from './form-end.js';
import { NewPassphrase, confirmed } from './passphrase-fields.js';
import { useForm } from './use-form.js';

/** @param {{ form: { bound: (name: 'current') => object } }} props */
const CurrentPassphrase = ({ form }) =>
  html`<label>Current passphrase <input type="password" autocomplete="current-password" required ...${form.bound('current')} /></label>`;

function SetLock() {
  const form = useForm({ passphrase: '', again: '' });
  async function save() {
    const passphrase = confirmed(form.fields);
    await catalogue.checkAllAtRest();
    await lock.set(passphrase);
  }
  return html`
    <p>A passphrase encrypts your chats, drafts and settings in this browser, and your backups. If you lose it, nobody can get them back.</p>
    <form onSubmit=${form.handler('Encrypting…', save)}>
      <${NewPassphrase} form=${form} />
      <${FormEnd} form=${form}><button class="primary">Encrypt and lock</button><//>
    </form>`;
}

/** @param {{ onRemove: () => void }} props */
function ChangeLock({ onRemove }) {
  const form = useForm({ current: '', passphrase: '', again: '' });
  async function save() {
    await lock.change(form.fields.current, confirmed(form.fields));
    form.reset();
    return 'The passphrase was changed.';
  }
  return html`
    <p>Your chats, drafts and settings are encrypted in this browser. Each tab asks for the passphrase when it opens.</p>
    <button type="button" class="primary" onClick=${() => lock.close()}>Lock now</button>
    <form onSubmit=${form.handler('Changing the passphrase…', save)}>
      <${CurrentPassphrase} form=${form} />
      <${NewPassphrase} form=${form} />
      <${FormEnd} form=${form}>
        <button type="button" class="danger" onClick=${onRemove}>Remove the lock…</button>
        <button>Change the passphrase</button>
      <//>
    </form>`;
}

/** @param {{ onKeep: () => void }} props */
function RemoveLock({ onKeep }) {
  const form = useForm({ current: '' });
  async function remove() {
    await catalogue.checkAllAtRest();
    await lock.remove(form.fields.current, secrets.forgetRemembered);
  }
  return html`
    <p>Without the lock, anyone who can use this browser or read its files can read your chats. The keys that it remembers are forgotten.</p>
    <form onSubmit=${form.handler('Removing the lock…', remove)}>
      <${CurrentPassphrase} form=${form} />
      <${FormEnd} form=${form}>
        <button type="button" onClick=${onKeep}>Keep the lock</button>
        <button class="danger">Remove the lock</button>
      <//>
    </form>`;
}

/** @param {{ onClose: () => void }} props */
export function LockSettings({ onClose }) {
  const [isRemoving, setRemoving] = useState(false);
  return html`<${Dialog} title="Passphrase lock" onClose=${onClose}>
    ${!lock.hasPassphrase && html`<${SetLock} />`}
    ${lock.hasPassphrase && !isRemoving && html`<${ChangeLock} onRemove=${() => setRemoving(true)} />`}
    ${isRemoving && html`<${RemoveLock} onKeep=${() => setRemoving(false)} />`}
  <//>`;
}
