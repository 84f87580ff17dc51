import { html } from 'htm/preact';
import { catalogue } from '../catalogue.js';
import { exporter } from '../exporter.js';
import { importer } from '../importer.js';
import { lock } from '../lock.js';
import { notices } from '../notices.js';
import { storageUse } from '../storage-use.js';
import { syncing } from '../syncing.js';
import { IconButton, pickFiles } from './buttons.js';
import { ChatList } from './chat-list.js';
import { useSearchBox } from './search-box.js';
import { useObserved } from './use-observed.js';
import { sizeText } from './wording.js';

function StorageUse() {
  useObserved(storageUse);
  const { bytes, isPersisted } = storageUse;
  return html`<p id="storage" class="hint">
    ${bytes !== null && `${sizeText(bytes)} used. `}
    ${
      isPersisted
        ? 'The browser will keep it.'
        : html`<button type="button" class="link" onClick=${() => notices.during('Asking the browser…', () => storageUse.persist())}>Protect from clean-up</button>`
    }
  </p>`;
}

/** @param {{ onOpen: import('./chat-link.js').Open, onOptions: (name: string) => void, onDialog: import('./app.js').ShowDialog, onClose: () => void }} props */
export function Sidebar({ onOpen, onOptions, onDialog, onClose }) {
  useObserved(syncing);
  const { search, box } = useSearchBox();
  const isEmpty = !catalogue.chats?.length;
  function pickImport() {
    onClose();
    pickFiles((files) => importer.add(files), '.zip,.json,.jsonl,.chatkeep');
  }
  /** @param {'backup' | 'markdown'} format */
  function exportAll(format) {
    // On a phone, the drawer would hide the progress.
    onClose();
    exporter.start(format);
  }
  return html`<nav aria-label="Library" onKeyDown=${(/** @type {KeyboardEvent} */ { key }) => key === 'Escape' && onClose()}>
    <div class="bar">
      <span class="brand">chatkeep</span>
      <button type="button" id="new-chat" class="primary" onClick=${() => onOpen()}>New chat</button>
      <${IconButton} icon="close" label="Hide chats" tone="narrow" onClick=${onClose} />
    </div>
    ${box}
    <${ChatList} search=${search} onOpen=${onOpen} onOptions=${onOptions} />
    <div class="data">
      <button type="button" onClick=${pickImport}>Import</button>
      <button type="button" disabled=${isEmpty} title="Export every chat as a backup" onClick=${() => exportAll('backup')}>Back up</button>
      <button type="button" disabled=${isEmpty} title="Export every chat as Markdown" onClick=${() => exportAll('markdown')}>Markdown</button>
    </div>
    <div class="data settings">
      <button type="button" id="sync-status" class=${syncing.problem || syncing.heldUp.length > 0 || (syncing.bucket && !syncing.credentials) ? 'danger' : ''} title="Sync settings" onClick=${() => onDialog('sync')}>${syncing.status}</button>
      <button type="button" onClick=${() => onDialog('lock')}>${lock.hasPassphrase ? 'Lock' : 'Set a lock'}</button>
    </div>
    <${StorageUse} />
  </nav>`;
}
