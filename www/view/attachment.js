import { html } from 'htm/preact';
import { useEffect, useState } from 'preact/hooks';
import { download } from '../download.js';
import { navigation } from '../navigation.js';
import { notices } from '../notices.js';
import { library } from '../store.js';
import { syncing } from '../syncing.js';
import { sizeText } from './wording.js';

/**
 * A service shows a new message before its files are stored, and has them meanwhile.
 * @param {string} id
 */
const contentOf = (id) => (navigation.chat.agent?.service ?? library).attachment(id);

/** @param {import('chatkeep').Attachment} props */
function Attachment({ id, name, type, size }) {
  const [preview, setPreview] = useState('');
  const [tries, setTries] = useState(0);
  useEffect(() => {
    if (!type.startsWith('image/')) return;
    const url = contentOf(id).then(
      (blob) => (blob ? URL.createObjectURL(blob) : ''),
      () => '',
    );
    url.then(setPreview);
    return () => void url.then(URL.revokeObjectURL);
  }, [id, tries]);
  // An attachment from another device comes after its message.
  useEffect(() => (preview ? undefined : syncing.subscribe(() => setTries((tries) => tries + 1))), [preview]);

  async function save() {
    const blob = await contentOf(id);
    if (!blob)
      throw new Error(`${name} is not stored here. Let the device that has it sync, or import a backup that has it.`);
    download(blob, name);
  }
  return html`<button type="button" class="attachment" title="Download" onClick=${() => save().catch(notices.report)}>
    ${type.startsWith('image/') && html`<span class="preview">${preview && html`<img src=${preview} alt="" />`}</span>`}
    <span>${name} <small>${sizeText(size)}</small></span>
  </button>`;
}

/** @param {{ files?: import('chatkeep').Attachment[] }} props */
export function Attachments({ files = [] }) {
  return (
    files.length > 0 && html`<div class="attachments">${files.map((file) => html`<${Attachment} ...${file} />`)}</div>`
  );
}
