import { html } from 'htm/preact';

/** @param {{ text: string }} props */
export const Working = ({ text }) => html`<p class="waiting"><span class="pulse" />${text}</p>`;

/**
 * The end of a form: how its last action went, and its buttons. These stay in view together, however long the form is.
 * @param {{ form: { working: string, failure: string, success: string }, note?: unknown, children: unknown }} props
 */
export function FormEnd({ form: { working, failure, success }, note, children }) {
  return html`<div class="form-end">
    <div aria-live="polite">
      ${working ? html`<${Working} text=${working} />` : success && html`<p class="banner">${success}</p>`}
      ${!working && !failure && !success && note}
    </div>
    ${failure && html`<p class="banner problem" role="alert" tabindex="0">${failure}</p>`}
    <div class="buttons">${children}</div>
  </div>`;
}

/**
 * Offers to drop what was typed, since closing the form keeps it.
 * @param {{ form: { changed: string[], reset: () => void } }} props
 */
export const Discard = ({ form }) =>
  form.changed.length > 0 && html`<button type="button" class="link" onClick=${form.reset}>Discard my changes</button>`;
