import { html } from 'htm/preact';
import { useState } from 'preact/hooks';
import { explain } from '../advice.js';
import { catalogue, titleOf } from '../catalogue.js';
import { endpoints } from '../model/endpoints.js';
import { signOut } from '../sign-out.js';
import { syncing } from '../syncing.js';
import { Confirm } from './confirm.js';
import { Dialog } from './dialog.js';
import { SyncForm } from './sync-form.js';
import { ChangeSyncPassphrase, MakeRecoveryKey } from './sync-keys.js';
import { useObserved } from './use-observed.js';

/** @param {{ onClose: () => void }} props */
function TurnOff({ onClose }) {
  return html`<${Confirm} title="Turn sync off?" refuse="Keep syncing" accept="Turn it off" working="Sending what is left…"
    action=${() => syncing.turnOff()} onClose=${onClose}>
    <p>Your chats stay in this browser and in the bucket, and no longer follow each other. This browser forgets the bucket and its keys, so keep the sync passphrase if you may come back.</p>
  <//>`;
}

/** @param {{ onClose: () => void }} props */
function SignOut({ onClose }) {
  return html`<${Confirm} title="Sign out?" refuse="Stay" accept="Sign out and erase" working="Sending what is left…"
    action=${signOut} onClose=${onClose}>
    <p>Your chats are sent to the bucket, and then erased from this browser with its settings and keys. If the bucket lacks anything, nothing is erased.</p>
    <p>To get them back, you need the bucket's keys, and the sync passphrase or a recovery key.</p>
  <//>`;
}

/** @param {string | null} name That of a chat, or the key of an endpoint. */
function labelOf(name) {
  const chat = catalogue.find(name ?? '');
  return chat ? titleOf(chat) : (endpoints.find(name?.replace(/\.json$/, ''))?.name ?? 'A chat from another device');
}

function HeldUp() {
  return (
    syncing.heldUp.length > 0 &&
    html`<ul class="held-up" aria-label="Held up">
      ${syncing.heldUp.map(({ name, error }) => html`<li><strong dir="auto">${labelOf(name)}</strong> is held up. ${explain(error)}</li>`)}
    </ul>`
  );
}

/** The dialogs that this one leads to, by the labels of their buttons. */
const DIALOGS = {
  'Make a recovery key': MakeRecoveryKey,
  'Change the passphrase': ChangeSyncPassphrase,
  'Turn off': TurnOff,
  'Sign out': SignOut,
};

/** @param {{ onClose: () => void }} props */
export function SyncSettings({ onClose }) {
  useObserved(syncing);
  const [dialog, setDialog] = useState(/** @type {keyof typeof DIALOGS | null} */ (null));
  /** @param {keyof typeof DIALOGS} name */
  const button = (name) => html`<button type="button" onClick=${() => setDialog(name)}>${name}</button>`;
  const { status, problem } = syncing;
  const banner = html`<p class="banner ${problem ? 'problem' : ''}" tabindex=${problem ? 0 : undefined}>${status}${problem && `\n${problem}`}</p>`;
  return html`<${Dialog} title="Sync" onClose=${onClose}>
    <p class="hint">Your devices exchange chats and endpoints, but no API keys, through an S3 bucket of your own. Everything is encrypted with the sync passphrase before it leaves, so enter the same one on each.</p>
    <${HeldUp} />
    <${SyncForm} status=${banner}>
      ${
        syncing.bucket &&
        html`<div class="pair">
          ${syncing.isConnected && [button('Make a recovery key'), button('Change the passphrase')]}
          ${button('Turn off')}
          ${syncing.credentials && button('Sign out')}
        </div>`
      }
    <//>
    ${dialog && html`<${DIALOGS[dialog]} onClose=${() => setDialog(null)} />`}
  <//>`;
}
