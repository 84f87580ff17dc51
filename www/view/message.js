import { html } from 'htm/preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { modelChoice } from '../model/choice.js';
import { navigation } from '../navigation.js';
import { notices } from '../notices.js';
import { library } from '../store.js';
import { Attachment } from './attachment.js';
import { CopyButton, IconButton } from './buttons.js';
import { Markdown } from './markdown.js';
import { ToolCard } from './tool-card.js';

/** @typedef {{ chat: import('../chat/chat.js').Chat, row: import('../chat/rows.js').Row }} Props */

/** @param {{ text: string, label?: string }} props */
export function Reasoning({ text, label = 'Reasoning' }) {
  return text && html`<details class="reasoning"><summary>${label}</summary><p>${text}</p></details>`;
}

/** @param {Props} props */
function Branches({ chat, row }) {
  const ids = chat.service?.branches(row.id) ?? [];
  if (ids.length < 2) return null;
  const at = ids.indexOf(row.id);
  /** @type {(icon: string, label: string, id: string | undefined) => unknown} */
  const step = (icon, label, id) => {
    async function go() {
      await chat.switchBranch(String(id));
      // This button went with its branch, so the keyboard carries on from the one that took its place.
      requestAnimationFrame(() => document.getElementById(`branches-${id}`)?.focus());
    }
    return html`<${IconButton} icon=${icon} label=${label} disabled=${!id || chat.busy || chat.isElsewhere} onClick=${() => go().catch(notices.report)} />`;
  };
  return html`<span class="branches" id="branches-${row.id}" tabindex="-1" role="group" aria-label="Version ${at + 1} of ${ids.length}">
    ${step('previous', 'Previous version', ids[at - 1])}${at + 1} / ${ids.length}${step('next', 'Next version', ids[at + 1])}
  </span>`;
}

/** @param {Props & { onClose: () => void }} props */
function Editor({ chat, row, onClose }) {
  const field = useRef(/** @type {HTMLTextAreaElement | null} */ (null));
  useLayoutEffect(() => field.current?.focus(), []);
  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    const text = field.current?.value;
    if (!text?.trim()) return;
    onClose();
    chat.edit(row.id, text);
  }
  return html`<form class="editor" onSubmit=${submit} onKeyDown=${(/** @type {KeyboardEvent} */ { key }) => key === 'Escape' && onClose()}>
    <textarea ref=${field} aria-label="Edited message" rows="3" required defaultValue=${row.content} />
    <div class="buttons">
      <button type="button" onClick=${onClose}>Cancel</button>
      <button class="primary" disabled=${!chat.isAtRest}>Save and send</button>
    </div>
  </form>`;
}

/** @param {Props & { isLast: boolean }} props */
export function Message({ chat, row, isLast }) {
  const [editing, setEditing] = useState(false);
  const isUser = row.role === 'user';
  const isAgent = chat.kind === 'service';
  const cannotAsk = !chat.isAtRest || !modelChoice.model;
  const fork = () => library.fork(chat.name, { upTo: row.ids.at(-1) }).then((name) => navigation.go(name), notices.report);
  function closeEditor() {
    setEditing(false);
    document.getElementById('message')?.focus();
  }

  const calls = row.calls.map((call) => {
    if (call.state !== 'open' || !isLast) return html`<${ToolCard} ...${call} />`;
    // A call that waits has a card of its own, with the buttons.
    if (chat.approvals.some(({ name }) => name === call.name)) return null;
    return html`<${ToolCard} ...${call} state=${chat.busy || chat.isElsewhere ? 'running' : 'open'} />`;
  });
  const isTarget = chat.target !== null && row.ids.includes(chat.target.id);
  return html`<article class="row ${isUser ? 'user' : 'assistant'}" data-id=${row.ids.at(-1)} tabindex="-1"
    aria-label=${isUser ? 'You' : 'Assistant'} aria-current=${isTarget ? 'true' : undefined}>
    <${Reasoning} text=${row.reasoning} />
    ${row.attachments.length > 0 && html`<div class="attachments">${row.attachments.map((file) => html`<${Attachment} ...${file} />`)}</div>`}
    ${editing
      ? html`<${Editor} chat=${chat} row=${row} onClose=${closeEditor} />`
      : row.content && (isUser ? html`<p class="content">${row.content}</p>` : html`<${Markdown} text=${row.content} />`)}
    ${calls}
    ${row.interrupted && html`<p class="interrupted">Interrupted. The model will not see this reply.</p>`}
    <div class="actions">
      <${Branches} chat=${chat} row=${row} />
      ${(row.content || isUser) && !editing && html`
        <${CopyButton} text=${row.content} label="Copy message" />
        ${isAgent && isUser && html`<${IconButton} icon="edit" label="Edit" disabled=${cannotAsk} onClick=${() => setEditing(true)} />`}
        ${isAgent && row.role === 'assistant' && html`<${IconButton} icon="regenerate" label="Regenerate" disabled=${cannotAsk} onClick=${() => chat.regenerate(row.id)} />`}
        ${!row.interrupted && html`<${IconButton} icon="fork" label="Fork from here" onClick=${fork} />`}`}
    </div>
  </article>`;
}
