import { html } from 'htm/preact';
import { Dialog } from './dialog.js';
import { FormEnd } from './form-end.js';
import { useForm } from './use-form.js';

/**
 * Asks before an action that cannot be undone, and stays open until that has succeeded.
 * @param {object} props
 * @param {string} props.title
 * @param {string} props.refuse The label of the button that does nothing.
 * @param {string} props.accept The label of the button that acts.
 * @param {string} props.working
 * @param {() => Promise<unknown>} props.action
 * @param {() => void} props.onClose
 * @param {unknown} props.children What the action will do.
 */
export function Confirm({ title, refuse, accept, working, action, onClose, children }) {
  const form = useForm({});
  return html`<${Dialog} title=${title} onClose=${onClose}>
    ${children}
    <${FormEnd} form=${form}>
      <button type="button" onClick=${onClose}>${refuse}</button>
      <button type="button" class="danger" onClick=${form.handler(working, () => action().then(onClose))}>${accept}</button>
    <//>
  <//>`;
}
