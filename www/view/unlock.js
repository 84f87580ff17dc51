import { html } from 'htm/preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { codeOf, explain } from '../advice.js';
import { lock } from '../lock.js';
import { Confirm } from './confirm.js';
import { focusSoon } from './focus.js';
import { FormEnd } from './form-end.js';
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
    <form onSubmit=${form.handler('Unlocking…', () => lock.open(form.fields.passphrase).then(onOpen))}>
      <label>Passphrase <input id="passphrase" type="password" autocomplete="current-password" required ...${form.bound('passphrase')} /></label>
      <${FormEnd} form=${form}><button class="primary">Unlock</button><//>
    </form>
    <button type="button" class="link" onClick=${() => setErasing(true)}>I have lost the passphrase</button>
    ${
      erasing &&
      html`<${Confirm} title="Erase everything?" refuse="Keep them" accept="Erase everything" working="Erasing…"
      action=${() => lock.eraseAll()} onClose=${() => setErasing(false)}>
      <p>Without the passphrase, nobody can read these chats. You can erase them from this browser and start again. A bucket that you sync with, and your backups, stay as they are.</p>
    <//>`
    }
  </main>`;
}
