import { html } from 'htm/preact';
import { lock } from '../lock.js';

/** @typedef {{ bound: (name: 'passphrase' | 'again') => object }} PassphraseForm */

/**
 * A passphrase is masked, and a typo in a new one would be final. So a new one is typed twice.
 * @param {{ form: PassphraseForm, label?: string }} props
 */
export const NewPassphrase = ({ form, label = 'New passphrase' }) => html`
  <label>${label} <input type="password" autocomplete="new-password" minlength="8" required ...${form.bound('passphrase')} /></label>
  <${PassphraseAgain} form=${form} />`;

/** @param {HTMLElement | null} field */
const focus = (field) => field?.focus();

/** @param {{ form: PassphraseForm, takesFocus?: boolean }} props */
export const PassphraseAgain = ({ form, takesFocus }) =>
  html`<label>The same again <input ref=${takesFocus ? focus : undefined} type="password" autocomplete="new-password" required ...${form.bound('again')} /></label>`;

/** @param {{ passphrase: string, again: string }} fields */
export function confirmed({ passphrase, again }) {
  if (passphrase !== again) throw new Error('The two passphrases differ. Type them again.');
  return passphrase;
}

/**
 * Offers to store a secret, which takes a lock.
 * @param {{ label: string }} props Others go to the checkbox.
 */
export function Remember({ label, ...rest }) {
  return lock.hasPassphrase
    ? html`<label class="check"><input type="checkbox" ...${rest} /> ${label}</label>`
    : html`<p class="hint">Keys are not stored, so closing or reloading the last tab forgets them. With a passphrase lock, you can have them remembered.</p>`;
}
