// A store's files as the browser has them, so that the check does not go through the code under test.
import { filesMentioning } from './opfs.js';

const settled = (request) =>
  new Promise((resolve, reject) =>
    Object.assign(request, { onsuccess: () => resolve(request.result), onerror: () => reject(request.error) }),
  );

async function textOf(value) {
  if (value instanceof Blob) return value.text();
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return new TextDecoder().decode(value);
  return typeof value === 'object' && value
    ? (await Promise.all(Object.values(value).map(textOf))).join(' ')
    : String(value);
}

/** The OPFS files or IndexedDB records that have `text`. */
export async function placesMentioning(storage, text) {
  if (storage.backend === 'opfs') return filesMentioning(text, storage.storagePath);
  const database = await settled(indexedDB.open(`chatkeep/${storage.applicationId}`));
  const store = database.transaction('files').objectStore('files');
  const [keys, values] = await Promise.all([settled(store.getAllKeys()), settled(store.getAll())]);
  database.close();
  const texts = await Promise.all(keys.map((key, at) => textOf([key, values[at]])));
  return keys.filter((_, at) => texts[at].includes(text)).map(String);
}
