import { html } from 'htm/preact';
import { Attachments } from './attachment.js';
import { Recalled } from './recalled.js';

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
export function ToolCard({ name, args, result, data, attachments, state, children }) {
  const fields = Object.entries(typeof args === 'string' ? { arguments: args } : (args ?? {}));
  // An imported chat may have another app's tool of that name.
  const isRecall = name === 'recall' && Array.isArray(data) && data.every((source) => typeof source?.name === 'string');
  const query = String(fields.find(([key]) => key === 'query')?.[1] ?? '');
  return html`<div class="tool" data-state=${state} role="group" aria-label="Tool ${name}">
    <div class="bar"><code>${name}</code><span class="state">${STATES.get(state) ?? state}</span></div>
    ${fields.length > 0 && html`<dl tabindex="0">${fields.map(([key, value]) => html`<dt>${key}</dt><dd>${asText(value)}</dd>`)}</dl>`}
    ${isRecall && html`<${Recalled} query=${query} sources=${data} />`}
    ${result && !isRecall && html`<p class="content" tabindex="0">${result}</p>`}
    <${Attachments} files=${attachments} />
    ${children}
  </div>`;
}
