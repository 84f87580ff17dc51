import { html } from 'htm/preact';
import { ASKS_FIRST } from '../model/agent-tools.js';
import { Attachments } from './attachment.js';
import { Editor } from './editor.js';
import { Markdown } from './markdown.js';
import { MessageActions } from './message-actions.js';
import { ReplyNotes } from './reply-notes.js';
import { ToolCard } from './tool-card.js';

/** @typedef {{ chat: import('../chat/chat.js').Chat, row: import('../chat/rows.js').Row }} Props */

const LABELS = { user: 'You', assistant: 'Assistant', notice: 'Note to the model' };

/**
 * @param {import('../chat/chat.js').Chat} chat
 * @param {import('../chat/rows.js').Call} call One of the last reply's, with no result.
 */
function stateOfOpen(chat, { id = '', name }) {
  const { status, pendingApprovals } = chat.snapshot;
  // An approved call that another device has seen starts only once the bucket has been reached.
  if (chat.isIdle && status === 'pending') return 'sync';
  if (chat.isIdle) return pendingApprovals.length > 0 ? 'waiting' : 'open';
  return name === ASKS_FIRST && !chat.agent?.approved.has(id) ? 'waiting' : 'running';
}

/**
 * A stored row, or with `isLive` the reply under way, whose elements the stored row then takes over.
 * @param {Props & { isLast: boolean, isLive: boolean, onSwitch: () => void }} props
 */
export function Message({ chat, row, isLast, isLive, onSwitch }) {
  const edit = chat.unsent.edits[row.id];
  const calls = row.calls.map((call) => {
    if (call.state === 'moved') return null;
    if (call.state !== 'open' || !isLast) return html`<${ToolCard} ...${call} />`;
    // A call that waits for approval has a card of its own, with the buttons.
    if (chat.snapshot.pendingApprovals.some(({ id }) => id === call.id)) return null;
    return html`<${ToolCard} ...${call} state=${stateOfOpen(chat, call)} />`;
  });
  const { target } = chat.finder;
  const isTarget = target !== null && row.ids.includes(target.id);
  const canContinue = isLast && chat.canAsk && chat.box.canSend && row.content !== '' && row.calls.length === 0;
  const text =
    row.role === 'assistant'
      ? html`<${Markdown} text=${row.content} />`
      : html`<p class="content" dir="auto">${row.content}</p>`;
  return html`<article class="row ${row.role}" id=${isLive ? 'draft' : undefined} tabindex="-1" aria-label=${LABELS[row.role]} aria-current=${isTarget ? 'true' : undefined}>
    ${row.role === 'notice' && html`<small>${LABELS.notice}</small>`}
    ${
      row.reasoning &&
      html`<details class="reasoning">
      <summary>${isLive && !row.content ? 'Thinking…' : 'Reasoning'}</summary><p dir="auto">${row.reasoning}</p>
    </details>`
    }
    ${!edit && html`<${Attachments} files=${row.attachments} />`}
    ${edit ? html`<${Editor} chat=${chat} row=${row} edit=${edit} />` : row.content && text}
    ${calls}
    <${ReplyNotes} details=${row.details} onContinue=${canContinue ? () => chat.conversation?.continue() : undefined} />
    ${!isLive && !edit && html`<${MessageActions} chat=${chat} row=${row} onSwitch=${onSwitch} />`}
  </article>`;
}
