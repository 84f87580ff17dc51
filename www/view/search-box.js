import { html } from 'htm/preact';
import { useForm } from './use-form.js';

/** @typedef {{ query: string, from?: number, to?: number }} Search The times are in epoch milliseconds. */

/**
 * The moment on that day, in the reader's own time zone.
 * @param {string} day
 * @param {string} time
 */
const momentOf = (day, time) => Date.parse(`${day}T${time}`) || undefined;

/** Gives the fields of a search, and the search that they describe. */
export function useSearchBox() {
  const { fields, bound, set } = useForm({ query: '', from: '', to: '' });
  const search = { query: fields.query, from: momentOf(fields.from, '00:00'), to: momentOf(fields.to, '23:59:59.999') };
  const isDated = Boolean(fields.from || fields.to);
  const box = html`
    <input id="search" type="search" aria-label="Search chats" placeholder="Search chats" maxlength="250" ...${bound('query')} />
    ${
      fields.query.trim() &&
      html`<details class="dates">
        <summary>${isDated ? 'Narrowed by date' : 'Narrow by date'}</summary>
        <label>From <input type="date" max=${fields.to} ...${bound('from')} /></label>
        <label>To <input type="date" min=${fields.from} ...${bound('to')} /></label>
        ${isDated && html`<button type="button" class="link" onClick=${() => set({ from: '', to: '' })}>Any date</button>`}
      </details>`
    }`;
  return { search, box };
}
