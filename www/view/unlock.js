import { html } from 'htm/preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { codeOf, explain } from '../advice.js';
import { lock } from '../lock.js';
import { Dialog } from './dialog.js';
import { focusSoon } from './focus.js';
import { useForm } from './use-form.js';

/**
 * Shown in the app's place while the store cannot be opened.
 * @param {{ failure: unknown, onOpen: () => void }} props
 */
export function Unlock({ failure, onOpen }) {
  const form = useForm({ passphrase: '' });
  const [erasing, setErasing] = useState(false);
  useLayoutEffect(() => void focusSoon('passphrase'), []);
  if (codeOf(failure) !== 'APP_DATA_LOCKED') {
    return html`<main class="unlock"><h1>chatkeep cannot start</h1><p class="banner problem" role="alert">${explain(failure)}</p></main>`;
  }
  return html`<main class="unlock">
    <h1>chatkeep is locked</h1>
    <form onSubmit=${form.handler(() => lock.open(form.fields.passphrase).then(onOpen))}>
      ${form.failure}
      <label>Passphrase <input id="passphrase" type="password" autocomplete="current-password" required ...${form.bound('passphrase')} /></label>
      <button class="primary">${form.isWorking ? 'Unlocking…' : 'Unlock'}</button>
    </form>
    <button type="button" class="link" onClick=${() => setErasing(true)}>I have lost the passphrase</button>
    ${
      erasing &&
      html`<${Dialog} title="Erase everything?" onClose=${() => setErasing(false)}>
      <p>Without the passphrase, nobody can read these chats. You can erase them from this browser and start again. A bucket that you sync with, and your backups, stay as they are.</p>
      <div class="buttons">
        <button type="button" onClick=${() => setErasing(false)}>Keep them</button>
        <button type="button" class="danger" onClick=${form.handler(() => lock.eraseAll())}>Erase everything</button>
      </div>
    <//>`
    }
  </main>`;
}
