import { html } from 'htm/preact';
import { IconButton } from './buttons.js';

/** @param {{ chat: import('../chat/chat.js').Chat, row: import('../chat/rows.js').Row, edit: import('../draft.js').Edit }} props */
export function Editor({ chat, row, edit }) {
  /** @param {import('../draft.js').Edit | null} changed */
  const keep = (changed) => chat.compose({ edits: { [row.id]: changed } });
  const close = () => keep(null);
  const kept = [...row.attachments.entries()].filter(([at]) => !edit.removed.includes(at));
  const canSend = chat.canAsk && (edit.text.trim() !== '' || kept.length > 0);
  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    if (canSend) chat.agent?.sendEdit(row);
  }
  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    if (event.isComposing) return;
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) submit(event);
    // Escape closes it only while there is nothing to lose.
    if (event.key === 'Escape' && edit.text === row.content && edit.removed.length === 0) close();
  }
  return html`<form class="editor" onSubmit=${submit} onKeyDown=${onKeyDown}>
    ${
      kept.length > 0 &&
      html`<ul class="chips" aria-label="Its attachments">
      ${kept.map(
        ([at, { name }]) => html`<li key=${at}>${name}<${IconButton} icon="close" label="Remove ${name}"
        onClick=${() => keep({ ...edit, removed: [...edit.removed, at] })} /></li>`,
      )}
    </ul>`
    }
    <textarea id="edit-${row.id}" aria-label="Edited message" rows="3" dir="auto" value=${edit.text}
      onInput=${(/** @type {{ target: HTMLTextAreaElement }} */ { target }) => keep({ ...edit, text: target.value })} />
    <div class="buttons">
      <button type="button" onClick=${close}>Cancel</button>
      <button class="primary" disabled=${!canSend}>Save and send</button>
    </div>
  </form>`;
}
