import { html } from 'htm/preact';
import { Attachments } from './attachment.js';

const STATES = new Map([
  ['drafting', 'Preparing…'],
  ['running', 'Running…'],
  ['open', 'No result'],
  ['approval', 'Needs your approval'],
  ['waiting', 'Waiting…'],
  ['sync', 'Waiting for sync, so that only one device runs it'],
  ['done', 'Done'],
  ['failed', 'Failed'],
  ['error', 'Failed'],
  ['denied', 'Denied'],
  ['cancelled', 'Cancelled: it did not run'],
  ['unknown', 'Outcome unknown: it may have run'],
]);

/** @param {unknown} value */
const asText = (value) => (typeof value === 'string' ? value : JSON.stringify(value));

/** @param {import('../chat/rows.js').Call & { children?: unknown }} props */
export function ToolCard({ name, args, result, attachments, state, children }) {
  const fields = Object.entries(typeof args === 'string' ? { arguments: args } : (args ?? {}));
  return html`<div class="tool" data-state=${state} role="group" aria-label="Tool ${name}">
    <div class="bar"><code>${name}</code><span class="state">${STATES.get(state) ?? state}</span></div>
    ${fields.length > 0 && html`<dl tabindex="0">${fields.map(([key, value]) => html`<dt>${key}</dt><dd>${asText(value)}</dd>`)}</dl>`}
    ${result && html`<p class="content" tabindex="0">${result}</p>`}
    <${Attachments} files=${attachments} />
    ${children}
  </div>`;
}
