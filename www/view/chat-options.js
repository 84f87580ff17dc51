import { html } from 'htm/preact';
import { useState } from 'preact/hooks';
import { exporter } from '../exporter.js';
import { navigation } from '../navigation.js';
import { notices } from '../notices.js';
import { library } from '../store.js';
import { trash } from '../trash.js';
import { Dialog } from './dialog.js';

/** @param {{ summary: import('chatkeep/library').ListedChat<import('../store.js').ChatMetadata>, onClose: () => void }} props */
export function ChatOptions({ summary, onClose }) {
  const { name, metadata } = summary;
  const [title, setTitle] = useState(summary.title);
  /** @param {() => Promise<unknown>} action */
  const closing = (action) => (/** @type {Event} */ event) => {
    event.preventDefault();
    onClose();
    action().catch(notices.report);
  };
  return html`<${Dialog} title="Chat options" onClose=${onClose}>
    <form class="with-button" onSubmit=${closing(() => library.setTitle(name, title))}>
      <label>Title <input value=${title} maxlength="250" dir="auto" placeholder="The first question"
        onInput=${(/** @type {{ target: HTMLInputElement }} */ { target }) => setTitle(target.value)} /></label>
      <button class="primary">Rename</button>
    </form>
    <div class="pair">
      <button type="button" onClick=${closing(() => library.update(name, { metadata: { pinned: metadata.pinned ? null : true } }))}>${metadata.pinned ? 'Unpin' : 'Pin'}</button>
      <button type="button" onClick=${closing(() => navigation.fork(name))}>Fork</button>
      <button type="button" onClick=${closing(() => exporter.start('markdown', summary))}>Export as Markdown</button>
      <button type="button" onClick=${closing(() => exporter.start('backup', summary))}>Export a backup</button>
      <button type="button" class="danger" onClick=${closing(() => trash.add(name))}>Delete</button>
    </div>
  <//>`;
}
