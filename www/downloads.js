import { library } from './store.js';

/** Long enough for the browser to have begun the download. */
const URL_LIFETIME_MS = 60_000;

/**
 * @param {Blob} blob
 * @param {string} fileName
 */
export function download(blob, fileName) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement('a'), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), URL_LIFETIME_MS);
}

/**
 * @param {'backup' | 'markdown'} format
 * @param {{ name: string, title: string }} [chat] By default all.
 */
export async function exportChats(format, chat) {
  const stem = chat?.title.slice(0, 60) || `chatkeep-${new Date().toISOString().slice(0, 10)}`;
  download(await library.export({ format, names: chat && [chat.name] }), `${stem}.${format === 'backup' ? 'zip' : 'md'}`);
}
