import { html } from 'htm/preact';
import { useEffect, useState } from 'preact/hooks';
import { download } from '../downloads.js';
import { notices } from '../notices.js';
import { library } from '../store.js';
import { sizeText } from './size-text.js';

/** @param {import('chatkeep').Attachment} props */
export function Attachment({ id, name, type, size }) {
  const [preview, setPreview] = useState('');
  useEffect(() => {
    if (!type.startsWith('image/')) return;
    const url = library.attachment(id).then((blob) => (blob ? URL.createObjectURL(blob) : ''), () => '');
    url.then(setPreview);
    return () => void url.then(URL.revokeObjectURL);
  }, [id]);

  async function save() {
    const blob = await library.attachment(id);
    if (!blob) throw new Error(`${name} is no longer stored. Import a backup that has it.`);
    download(blob, name);
  }
  return html`<button type="button" class="attachment" title="Download" onClick=${() => save().catch(notices.report)}>
    ${preview && html`<img src=${preview} alt="" />`}<span>${name} <small>${sizeText(size)}</small></span>
  </button>`;
}
