// An app's data as the browser holds it, as JSON, and back. It uses none of the package.

const done = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = request.oncomplete = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

const toBytes = (base64) => Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
const toBase64 = (bytes) => btoa(String.fromCharCode(...bytes));

function encode(_, value) {
  if (value instanceof ArrayBuffer) return { buffer: toBase64(new Uint8Array(value)) };
  return value instanceof Uint8Array ? { bytes: toBase64(value) } : value;
}

function decode(_, value) {
  if (typeof value?.buffer === 'string') return toBytes(value.buffer).buffer;
  return typeof value?.bytes === 'string' ? toBytes(value.bytes) : value;
}

export const toJson = (value) => JSON.stringify(value, encode);
export const fromJson = (text) => JSON.parse(text, decode);

async function filesBelow(directory, prefix) {
  const files = {};
  for await (const [name, handle] of directory) {
    if (handle.kind === 'directory') Object.assign(files, await filesBelow(handle, `${prefix}${name}/`));
    else files[prefix + name] = await (await handle.getFile()).arrayBuffer();
  }
  return files;
}

/** All of the origin's files and databases. */
export async function readOrigin() {
  const databases = [];
  for (const { name, version } of await indexedDB.databases()) {
    const database = await done(indexedDB.open(name));
    const stores = {};
    for (const storeName of database.objectStoreNames) {
      const store = database.transaction(storeName).objectStore(storeName);
      const [keys, values] = await Promise.all([done(store.getAllKeys()), done(store.getAll())]);
      stores[storeName] = keys.map((key, at) => [key, values[at]]);
    }
    databases.push({ name, version, stores });
  }
  return { files: await filesBelow(await navigator.storage.getDirectory(), ''), databases };
}

export async function writeOrigin({ files, databases }) {
  for (const [path, content] of Object.entries(files)) {
    const names = path.split('/');
    let directory = await navigator.storage.getDirectory();
    for (const name of names.slice(0, -1)) directory = await directory.getDirectoryHandle(name, { create: true });
    await new Blob([content])
      .stream()
      .pipeTo(await (await directory.getFileHandle(names.at(-1), { create: true })).createWritable());
  }
  for (const { name, version, stores } of databases) {
    const opening = indexedDB.open(name, version);
    opening.onupgradeneeded = () => {
      for (const [storeName, records] of Object.entries(stores)) {
        const store = opening.result.createObjectStore(storeName);
        for (const [key, value] of records) store.put(value, key);
      }
    };
    (await done(opening)).close();
  }
}
