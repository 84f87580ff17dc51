import { coalesce } from './coalesce.js';
import { Observable } from './observable.js';
import { storage } from './store.js';

/** After a count, the next one waits at least this long. */
const LEAST_REST_MS = 5000;
/** A large store rests for this many times the length of its count, so that counting never slows the app. */
const REST_FACTOR = 50;

/** @param {FileSystemDirectoryHandle} folder */
async function bytesIn(folder) {
  let bytes = 0;
  for await (const entry of folder.values()) {
    const size = entry.kind === 'file' ? entry.getFile().then((file) => file.size) : bytesIn(entry);
    // An entry may be deleted while the count goes on.
    bytes += await size.catch(() => 0);
  }
  return bytes;
}

/** Chromium's own estimate misses what a worker writes to OPFS, and is 4 GB too high after a restart. */
async function bytesInStore() {
  if (storage.backend !== 'opfs') return (await storage.estimate()).usage;
  let folder = await navigator.storage.getDirectory();
  for (const name of storage.storagePath.split('/')) folder = await folder.getDirectoryHandle(name);
  return bytesIn(folder);
}

/** How much room the store takes, and whether the browser has promised to keep it. */
class StorageUse extends Observable {
  /** @type {number | null} */
  bytes = null;
  isPersisted = false;

  count = coalesce(async () => {
    const start = performance.now();
    this.isPersisted = (await storage.estimate()).persisted;
    this.bytes = await bytesInStore().catch(() => null);
    this.changed();
    const rest = Math.max(LEAST_REST_MS, REST_FACTOR * (performance.now() - start));
    await new Promise((resolve) => setTimeout(resolve, rest));
  });

  async persist() {
    this.isPersisted = await storage.persist();
    this.changed();
    if (!this.isPersisted)
      throw new Error(
        'The browser would not promise to keep your chats. Bookmark this page and try again, or export a backup.',
      );
  }
}

export const storageUse = new StorageUse();
