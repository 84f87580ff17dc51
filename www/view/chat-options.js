import { html } from 'htm/preact';
import { useState } from 'preact/hooks';
import { exportChats } from '../downloads.js';
import { navigation } from '../navigation.js';
import { notices } from '../notices.js';
import { library } from '../store.js';
import { Dialog } from './dialog.js';

/** @param {{ summary: import('chatkeep/library').ChatSummary, onClose: () => void }} props */
export function ChatOptions({ summary, onClose }) {
  const { name } = summary;
  const [title, setTitle] = useState(summary.title);
  const [deleting, setDeleting] = useState(false);
  /** @param {() => Promise<unknown>} action */
  const closing = (action) => (/** @type {Event} */ event) => {
    event.preventDefault();
    onClose();
    action().catch(notices.report);
  };

  if (deleting) {
    return html`<${Dialog} key="delete" title="Delete this chat?" onClose=${onClose}>
      <p>“${summary.title}” will be erased from this browser, with its attachments. This cannot be undone.</p>
      <div class="buttons">
        <button type="button" onClick=${onClose}>Keep it</button>
        <button type="button" class="danger" onClick=${closing(() => library.delete(name))}>Delete for good</button>
      </div>
    <//>`;
  }
  return html`<${Dialog} title="Chat options" onClose=${onClose}>
    <form class="rename" onSubmit=${closing(() => library.setTitle(name, title))}>
      <label>Title <input value=${title} maxlength="250" placeholder="The first question"
        onInput=${(/** @type {{ target: HTMLInputElement }} */ { target }) => setTitle(target.value)} /></label>
      <button class="primary">Rename</button>
    </form>
    <div class="choices">
      <button type="button" onClick=${closing(async () => navigation.go(await library.fork(name)))}>Fork</button>
      <button type="button" onClick=${closing(() => exportChats('markdown', summary))}>Export as Markdown</button>
      <button type="button" onClick=${closing(() => exportChats('backup', summary))}>Export a backup</button>
      <button type="button" class="danger" onClick=${() => setDeleting(true)}>Delete</button>
    </div>
  <//>`;
}
