// An app's own back end, in a Map. It can fail, or stop as if killed, at any one of its changes.

const noRoom = () => new DOMException('the disk is full', 'QuotaExceededError');

/** `entries` has a file's bytes, or null for a folder, by path. */
export function mapBackend(entries = new Map()) {
  const [id, times] = [crypto.randomUUID(), new Map()];
  let fault;
  let announce;

  function put(path, bytes) {
    for (let end = path.indexOf('/'); end > 0; end = path.indexOf('/', end + 1)) entries.set(path.slice(0, end), null);
    entries.set(path, bytes);
    times.set(path, Date.now());
  }

  /** `part` is what a kill leaves of the change. */
  async function change(whole, part) {
    if (fault && fault.left-- === 0) {
      announce();
      if (!fault.kills) throw noRoom();
      part?.();
    }
    return fault?.kills && fault.left < 0 ? new Promise(() => {}) : whole();
  }

  const write = (path, at, bytes) =>
    put(path, Uint8Array.from([...(entries.get(path)?.subarray(0, at) ?? []), ...bytes]));
  const below = (path) => [...entries.keys()].filter((other) => other.startsWith(`${path}/`));
  return {
    entries,
    /** While this is set, no file can grow. */
    isFull: false,
    /** Resolves when the change after `left` more is reached. */
    planFault(left, kills) {
      fault = { left, kills };
      return new Promise((resolve) => (announce = resolve));
    },
    /** The same files, as the next process finds them. */
    restarted: () => mapBackend(new Map(entries)),
    /** The paths that have `text` in their name or bytes. */
    mentions: (text) =>
      [...entries]
        .filter(([path, bytes]) => path.includes(text) || new TextDecoder().decode(bytes ?? undefined).includes(text))
        .map(([path]) => path),

    connect: async () => id,
    async open(path) {
      const bytes = entries.get(path);
      return bytes
        ? {
            size: bytes.length,
            lastModified: times.get(path) ?? 0,
            read: async (start, end) => bytes.slice(start, end),
          }
        : null;
    },
    async write(path, at, bytes) {
      if (this.isFull && at + bytes.length > (entries.get(path)?.length ?? 0)) throw noRoom();
      return change(
        () => write(path, at, bytes),
        () => write(path, at, bytes.subarray(0, bytes.length >> 1)),
      );
    },
    rename: (from, to) =>
      change(
        () => (put(to, entries.get(from)), void entries.delete(from)),
        () => entries.delete(to),
      ),
    remove: (path, { recursive }) =>
      change(() => {
        if (!recursive && below(path).length > 0) throw new Error(`${path} is not empty`);
        for (const other of below(path)) entries.delete(other);
        return entries.delete(path);
      }),
    async list(path) {
      const names = below(path)
        .map((other) => other.slice(path.length + 1))
        .filter((name) => !name.includes('/'));
      return entries.has(path) ? names.map((name) => ({ name, isDirectory: !entries.get(`${path}/${name}`) })) : null;
    },
    createDirectory: (path) => change(() => put(path, null)),
  };
}
