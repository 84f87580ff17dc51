import { html } from 'htm/preact';
import { titleOf } from '../catalogue.js';
import { rename } from '../chat/title.js';
import { exporter } from '../exporter.js';
import { navigation } from '../navigation.js';
import { notices } from '../notices.js';
import { library } from '../store.js';
import { trash } from '../trash.js';
import { Dialog } from './dialog.js';
import { useForm } from './use-form.js';

/** @param {{ summary: import('../catalogue.js').ListedChat, onClose: () => void }} props */
export function ChatOptions({ summary, onClose }) {
  const { name, metadata } = summary;
  const form = useForm({ title: titleOf(summary) }, `title ${name}`);
  /** @param {() => Promise<unknown>} action */
  const closing = (action) => (/** @type {Event} */ event) => {
    event.preventDefault();
    onClose();
    action().catch(notices.report);
  };
  return html`<${Dialog} title="Chat options" onClose=${onClose}>
    <form class="with-button" onSubmit=${closing(() => rename(name, form.fields.title).then(form.reset))}>
      <label>Title <input maxlength="250" dir="auto" placeholder="The first question" ...${form.bound('title')} /></label>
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
