// Makes this process a Safari, as WebKit's source describes it on a Mac: an OPFS whose names ignore case and
// come back decomposed, and Web Locks that a page loses in the back/forward cache.

const folded = (name) => name.normalize('NFD').toLowerCase();

export const hooks = { beforeWrite: undefined };

class FileHandle {
  kind = 'file';
  bytes = Buffer.alloc(0);
  lastModified = 0;

  async getFile() {
    return new File([this.bytes], this.name, { lastModified: this.lastModified });
  }

  async move(folder, name) {
    await this.folder.removeEntry(this.name);
    folder.add(name, this);
  }

  async createSyncAccessHandle() {
    await hooks.beforeWrite?.(this.name);
    const change = (bytes) => Object.assign(this, { bytes, lastModified: Date.now() });
    return {
      getSize: () => this.bytes.length,
      truncate: (length) => change(this.bytes.subarray(0, length)),
      write: (bytes, { at }) => (change(Buffer.concat([this.bytes.subarray(0, at), bytes])), bytes.length),
      flush() {},
      close() {},
    };
  }
}

class DirectoryHandle {
  kind = 'directory';
  #entries = new Map();

  add(name, entry) {
    this.#entries.set(folded(name), Object.assign(entry, { name: name.normalize('NFD'), folder: this }));
    return entry;
  }

  #find(name, Kind) {
    const entry = this.exists() && (this.#entries.get(folded(name)) ?? (Kind && this.add(name, new Kind())));
    if (!entry) throw new DOMException(`${name} is missing`, 'NotFoundError');
    return entry;
  }

  async getDirectoryHandle(name, { create } = {}) {
    return this.#find(name, create && DirectoryHandle);
  }

  async getFileHandle(name, { create } = {}) {
    return this.#find(name, create && FileHandle);
  }

  async removeEntry(name, { recursive } = {}) {
    if (this.#find(name).list?.().length && !recursive)
      throw new DOMException(`${name} is not empty`, 'InvalidModificationError');
    this.#entries.delete(folded(name));
  }

  exists() {
    return !this.folder || (this.folder.list().includes(this) && this.folder.exists());
  }

  list() {
    return [...this.#entries.values()];
  }

  async *values() {
    if (!this.exists()) throw new DOMException(`${this.name} is missing`, 'NotFoundError');
    yield* this.list();
  }
}

const root = new DirectoryHandle();

const filesIn = (folder, above) =>
  folder
    .list()
    .flatMap((entry) => (entry.list ? filesIn(entry, `${above}${entry.name}/`) : [[above + entry.name, entry.bytes]]));

export const filesMentioning = (text, below) =>
  filesIn(root, '')
    .filter(([path, bytes]) => path.startsWith(`${below}/`) && (path.includes(text) || bytes.includes(text)))
    .map(([path]) => path);

export async function writeText(path, text) {
  const names = path.split('/');
  let folder = root;
  for (const name of names.slice(0, -1)) folder = await folder.getDirectoryHandle(name, { create: true });
  (await folder.getFileHandle(names.at(-1), { create: true })).bytes = Buffer.from(text);
}

let [tails, requests] = [new Map(), new Set()];

function request(name, { ifAvailable }, whileHeld) {
  const [own, earlier] = [tails, tails.get(name)];
  if (ifAvailable && earlier) return Promise.resolve(whileHeld(null));
  const tail = Promise.resolve(earlier)
    .then(() => whileHeld({ name }))
    .then(() => own.get(name) === tail && own.delete(name));
  own.set(name, tail);
  return new Promise((resolve, reject) => (requests.add(reject), tail.then(resolve)));
}

const query = async () => ({ held: Array.from(tails.keys(), (name) => ({ name, mode: 'exclusive' })) });

/** Every lock is let go, and every request rejects. */
export function enterCache() {
  for (const reject of requests) reject(new DOMException('the page is going away', 'AbortError'));
  [tails, requests] = [new Map(), new Set()];
}

Object.defineProperty(globalThis, 'navigator', {
  value: { storage: { getDirectory: async () => root }, locks: { request, query } },
  configurable: true,
});
globalThis.FileSystemSyncAccessHandle = class {};
globalThis.location = new URL('https://app.invalid/');
// There is no other tab, and an open channel would keep the process alive.
globalThis.BroadcastChannel = class {
  postMessage() {}
};
