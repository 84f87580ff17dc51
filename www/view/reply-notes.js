import { html } from 'htm/preact';
import { Link } from './markdown.js';
import { counted, tokensText } from './wording.js';

/** @typedef {import('../chat/rows.js').Row['details']} Details */

const CUTS = new Map([
  ['length', 'Cut off at the token limit.'],
  ['content_filter', "Cut off by the server's content filter."],
]);

/** @param {import('chatkeep').Omitted} omitted */
function omissionText({ turns, attachments, results }) {
  const parts = [
    turns > 0 && counted(turns, 'earlier turn'),
    attachments > 0 && counted(attachments, 'file'),
    results > 0 && `all of ${counted(results, 'tool result')}`,
  ];
  return `For this reply, the model did not see ${new Intl.ListFormat('en', { type: 'disjunction' }).format(parts.filter((part) => part !== false))}.`;
}

/** @param {Details} details */
export function usageText({ model, usage }) {
  return [model, usage && tokensText(usage)].filter(Boolean).join(' · ');
}

/**
 * What a reply rests on, and what it lacks.
 * @param {{ details: Details, onContinue?: () => void }} props
 */
export function ReplyNotes({ details: { sources, omitted, finishReason, interrupted }, onContinue }) {
  const cut = interrupted ? 'Interrupted.' : CUTS.get(finishReason ?? '');
  return html`
    ${
      sources &&
      sources.length > 0 &&
      html`<details class="sources">
      <summary>${counted(sources.length, 'source')}</summary>
      <ol>${sources.map(({ url, title }) => html`<li dir="auto"><${Link} href=${String(url)}>${String(title || url || 'Untitled')}<//></li>`)}</ol>
    </details>`
    }
    ${omitted && html`<p class="hint">${omissionText(omitted)}</p>`}
    ${cut && html`<p class="cut">${cut} ${onContinue && html`<button type="button" onClick=${onContinue}>Continue</button>`}</p>`}`;
}
