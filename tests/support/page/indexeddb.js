// The IndexedDB back end's files as docs/format.md describes them, without the code under test.
// Paths are those that the files would have in OPFS.

const PAGE_BYTES = 16 * 1024;

const outcomeOf = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = request.oncomplete = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

async function withStore(name, mode, use) {
  const request = indexedDB.open(name, 1);
  request.onupgradeneeded = () => request.result.createObjectStore('files');
  const database = await outcomeOf(request);
  try {
    return await use(database.transaction('files', mode).objectStore('files'));
  } finally {
    database.close();
  }
}

function locate(path) {
  const [, applicationId, ...names] = path.split('/');
  return { database: `chatkeep/${applicationId}`, names };
}

const entryKey = (names) => [0, names.slice(0, -1).join('/'), names.at(-1)];
const pagesOf = (id) => IDBKeyRange.bound([1, id, 0], [1, id, Infinity]);
const decode = async (pages) =>
  new TextDecoder('utf-8', { ignoreBOM: true }).decode(await new Blob(pages).arrayBuffer());

export function readText(path) {
  const { database, names } = locate(path);
  return withStore(database, 'readonly', async (store) => {
    const entry = await outcomeOf(store.get(entryKey(names)));
    return entry ? decode(await outcomeOf(store.getAll(pagesOf(entry.id)))) : null;
  });
}

/** Where `auto` is told that the app's data is. */
export const notedBackend = (applicationId) =>
  withStore(`chatkeep/${applicationId}`, 'readonly', (store) => outcomeOf(store.get('backend')));

export async function writeText(path, text) {
  const { database, names } = locate(path);
  const bytes = new Uint8Array(await new Blob([text]).arrayBuffer());
  await withStore(database, 'readwrite', (store) => {
    const id = crypto.randomUUID();
    for (const [depth, name] of names.entries()) {
      const file = depth === names.length - 1 && { id, size: bytes.length };
      store.put({ name, size: 0, modified: Date.now(), ...file }, entryKey(names.slice(0, depth + 1)));
    }
    for (let at = 0; at < bytes.length; at += PAGE_BYTES)
      store.put(bytes.slice(at, at + PAGE_BYTES), [1, id, at / PAGE_BYTES]);
    return outcomeOf(store.transaction);
  });
}

/** The keys of all records, of any app, that have `text` in their key or page. It finds stray pages too. */
export async function filesMentioning(text) {
  const found = [];
  for (const { name } of await indexedDB.databases()) {
    const all = (store) => Promise.all([outcomeOf(store.getAllKeys()), outcomeOf(store.getAll())]);
    const [keys, values] = await withStore(name, 'readonly', all);
    for (const [at, key] of keys.entries()) {
      if (String(key).includes(text) || (key[0] === 1 && (await decode([values[at]])).includes(text)))
        found.push(`${name} ${key}`);
    }
  }
  return found;
}
