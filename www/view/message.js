import { html } from 'htm/preact';
import { useState } from 'preact/hooks';
import { ASKS_FIRST } from '../model/agent-tools.js';
import { navigation } from '../navigation.js';
import { notices } from '../notices.js';
import { Attachments } from './attachment.js';
import { CopyButton, IconButton } from './buttons.js';
import { Dialog } from './dialog.js';
import { Editor } from './editor.js';
import { focusSoon } from './focus.js';
import { Markdown } from './markdown.js';
import { ReplyNotes, usageText } from './reply-notes.js';
import { ToolCard } from './tool-card.js';

/** @typedef {{ chat: import('../chat/chat.js').Chat, row: import('../chat/rows.js').Row }} Props */

const LABELS = { user: 'You', assistant: 'Assistant', notice: 'Note to the model' };

/** @param {Props & { onSwitch: () => void }} props */
function Versions({ chat, row, onSwitch }) {
  const [own = ''] = row.ids;
  const ids = chat.service?.branches(own) ?? [];
  if (ids.length < 2) return null;
  const at = ids.indexOf(own);
  /** @type {(icon: string, label: string, id: string | undefined) => unknown} */
  const step = (icon, label, id) => {
    async function go() {
      onSwitch();
      await chat.switchVersion(own, String(id));
      // This button went with its branch, so the keyboard carries on from the one that took its place.
      focusSoon(`branches-${id}`);
    }
    return html`<${IconButton} icon=${icon} label=${label} data-repeats=${icon} disabled=${!id || !chat.isIdle} onClick=${() => go().catch(notices.report)} />`;
  };
  return html`<span class="branches" id="branches-${own}" tabindex="-1" role="group" aria-label="Version ${at + 1} of ${ids.length}">
    ${step('previous', 'Previous version', ids[at - 1])}${at + 1} / ${ids.length}${step('next', 'Next version', ids[at + 1])}
  </span>`;
}

/** @param {Props} props */
function Erase({ chat, row }) {
  const [asking, setAsking] = useState(false);
  function erase() {
    setAsking(false);
    chat.erase(row.ids).catch(notices.report);
  }
  return html`
    <${IconButton} icon="erase" label="Erase message" disabled=${!chat.isAtRest} onClick=${() => setAsking(true)} />
    ${
      asking &&
      html`<${Dialog} title="Erase this message?" onClose=${() => setAsking(false)}>
      <p>It will be erased with its attachments, here and on the devices that you sync with. The other messages stay. This cannot be undone.</p>
      <div class="buttons">
        <button type="button" onClick=${() => setAsking(false)}>Keep it</button>
        <button type="button" class="danger" onClick=${erase}>Erase for good</button>
      </div>
    <//>`
    }`;
}

/** @param {Props} props */
function Actions({ chat, row }) {
  const isAgent = chat.kind === 'service';
  const usage = usageText(row.details);
  function edit() {
    chat.composeEdit(row.id, { text: row.content, removed: [] });
    focusSoon(`edit-${row.id}`);
  }
  return html`
    ${row.content && html`<${CopyButton} text=${row.content} label="Copy message" />`}
    ${isAgent && row.role === 'user' && html`<${IconButton} icon="edit" label="Edit" disabled=${!chat.isAtRest} onClick=${edit} />`}
    ${
      isAgent &&
      row.role === 'assistant' &&
      row.content &&
      html`<${IconButton} icon="regenerate" label="Regenerate" disabled=${!chat.canAsk} onClick=${() => chat.regenerate(row.ids[0] ?? row.id)} />`
    }
    ${
      !row.details.interrupted &&
      (row.content || row.role === 'user') &&
      html`<${IconButton} icon="fork" label="Fork from here" onClick=${() => navigation.fork(chat.name, row.ids.at(-1)).catch(notices.report)} />`
    }
    ${isAgent && html`<${Erase} chat=${chat} row=${row} />`}
    ${usage && html`<small class="usage">${usage}</small>`}`;
}

/**
 * @param {import('../chat/chat.js').Chat} chat
 * @param {import('../chat/rows.js').Call} call One of the last reply's, with no result.
 */
function stateOfOpen(chat, { id = '', name }) {
  if (chat.waitsForSync) return 'sync';
  if (chat.isIdle) return chat.approvals.length > 0 ? 'waiting' : 'open';
  return name === ASKS_FIRST && !chat.approved.has(id) ? 'waiting' : 'running';
}

/**
 * A stored row, or with `isLive` the reply under way, whose elements the stored row then takes over.
 * @param {Props & { isLast: boolean, isLive: boolean, onSwitch: () => void }} props
 */
export function Message({ chat, row, isLast, isLive, onSwitch }) {
  const edit = chat.unsent.edits[row.id];
  const calls = row.calls.map((call) => {
    if (call.state !== 'open' || !isLast) return html`<${ToolCard} ...${call} />`;
    // A call that waits for approval has a card of its own, with the buttons.
    if (chat.approvals.some(({ id }) => id === call.id)) return null;
    return html`<${ToolCard} ...${call} state=${stateOfOpen(chat, call)} />`;
  });
  const { target } = chat.finder;
  const isTarget = target !== null && row.ids.includes(target.id);
  const canContinue = isLast && chat.canSend && row.content !== '' && row.calls.length === 0;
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
    <${ReplyNotes} details=${row.details} onContinue=${canContinue ? () => chat.continue() : undefined} />
    ${!isLive && !edit && html`<div class="actions"><${Versions} chat=${chat} row=${row} onSwitch=${onSwitch} /><${Actions} chat=${chat} row=${row} /></div>`}
  </article>`;
}
