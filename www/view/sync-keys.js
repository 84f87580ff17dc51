// The dialogs for the sync passphrase and the recovery key.

import { html } from 'htm/preact';
import { syncing } from '../syncing.js';
import { CopyButton } from './buttons.js';
import { Confirm } from './confirm.js';
import { Dialog } from './dialog.js';
import { FormEnd } from './form-end.js';
import { NewPassphrase, confirmed } from './passphrase-fields.js';
import { useForm } from './use-form.js';
import { useObserved } from './use-observed.js';

/** @typedef {{ onClose: () => void }} Props */

/** Shows a new recovery key, even if the dialog that asked for it has been closed. */
export function RecoveryKey() {
  useObserved(syncing);
  const text = syncing.recoveryKey;
  if (!text) return null;
  const onClose = () => syncing.showRecoveryKey(undefined);
  return html`<${Dialog} title="Your recovery key" onClose=${onClose}>
    <p>This key opens the bucket if you forget the sync passphrase, and any earlier one no longer does. It is shown only now, so print it or write it down.</p>
    <div class="banner"><code id="recovery-key">${text}</code><${CopyButton} text=${text} label="Copy the recovery key" /></div>
    <div class="buttons"><button type="button" class="primary" onClick=${onClose}>I have kept it</button></div>
  <//>`;
}

/** @param {Props} props */
export function MakeRecoveryKey({ onClose }) {
  return html`<${Confirm} title="Make a recovery key?" refuse="Not now" accept="Make the key" working="Making the key…"
    action=${() => syncing.createRecoveryKey()} onClose=${onClose}>
    <p>A recovery key opens the bucket if you forget the sync passphrase. If you have one already, that one stops working.</p>
  <//>`;
}

/** @param {Props} props */
export function ChangeSyncPassphrase({ onClose }) {
  const form = useForm({ passphrase: '', again: '' });
  async function save() {
    await syncing.changePassphrase(confirmed(form.fields));
    form.reset();
    return 'The sync passphrase was changed. Enter the new one on your other devices.';
  }
  return html`<${Dialog} title="Change the sync passphrase" onClose=${onClose}>
    <p>Your other devices stop syncing until you enter the new passphrase there, and lose nothing. If you have a recovery key, you get a new one.</p>
    <form onSubmit=${form.handler('Changing the passphrase…', save)}>
      <${NewPassphrase} form=${form} />
      <${FormEnd} form=${form}>
        ${form.success ? html`<button type="button" class="primary" onClick=${onClose}>Done</button>` : html`<button class="primary">Change it</button>`}
      <//>
    </form>
  <//>`;
}
