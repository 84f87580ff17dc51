// A back end on a real folder.

import type { Backend } from '../types/backend.js';
import { codeOf, node } from './built-ins.js';
import { lockFolder } from './folder-lock.js';

export interface FileSystemBackend extends Backend {
  /** Lets other processes have the folder. Its stores then reject every call. Exiting does the same. */
  close(): Promise<void>;
}

/** Chats are private, so only their owner may read them. */
const [FILE_MODE, FOLDER_MODE] = [0o600, 0o700];

function unlessMissing(error: unknown): null {
  if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return null;
  throw error;
}

/** Keeps a store in `folder`, which is made if it is missing. One process at a time may have it open. */
export function fileSystem(folder: string | URL): FileSystemBackend {
  const [files, paths] = [node().getBuiltinModule('node:fs/promises'), node().getBuiltinModule('node:path')];
  if (!(folder instanceof URL) && (typeof folder !== 'string' || !folder))
    throw new TypeError('fileSystem takes the path of a folder');
  const root = paths.resolve(
    folder instanceof URL ? node().getBuiltinModule('node:url').fileURLToPath(folder) : folder,
  );
  let connection: Promise<{ id: string; release(): Promise<void> }> | undefined;

  function inRoot(path: string): string {
    if (!connection) throw Object.assign(new Error(`${root} is not open`), { code: 'APP_DATA_STORAGE_UNAVAILABLE' });
    return paths.resolve(root, path);
  }

  /** A new or removed name is durable only once its folder is flushed. Windows has no such call. */
  async function flushFolderOf(path: string): Promise<void> {
    if (node().platform === 'win32') return;
    const handle = await files.open(paths.dirname(path), 'r');
    await handle.sync().finally(() => handle.close());
  }

  async function makeFolder(path: string): Promise<void> {
    const first = await files.mkdir(path, { recursive: true, mode: FOLDER_MODE });
    for (let made = path; first && made.length >= first.length; made = paths.dirname(made)) await flushFolderOf(made);
  }

  async function connect(): NonNullable<typeof connection> {
    await makeFolder(root);
    // The same for every path that leads there.
    const { dev, ino } = await files.stat(root, { bigint: true });
    return { id: `${dev}-${ino}`, release: await lockFolder(root, `${dev}-${ino}`) };
  }

  return {
    async connect() {
      connection ??= connect().catch((error: unknown) => {
        connection = undefined;
        throw error;
      });
      return (await connection).id;
    },

    async close() {
      const closing = connection;
      connection = undefined;
      await (await closing?.catch(() => undefined))?.release();
    },

    async open(path) {
      const stats = await files.stat(inRoot(path)).catch(unlessMissing);
      if (!stats?.isFile()) return null;
      async function read(start: number, end: number): Promise<Uint8Array> {
        const [handle, bytes] = [await files.open(inRoot(path), 'r'), new Uint8Array(end - start)];
        try {
          for (let filled = 0; filled < bytes.length;) {
            const { bytesRead } = await handle.read(bytes, filled, bytes.length - filled, start + filled);
            if (bytesRead === 0) return bytes.subarray(0, filled);
            filled += bytesRead;
          }
          return bytes;
        } finally {
          await handle.close();
        }
      }
      return { size: stats.size, lastModified: Math.floor(stats.mtimeMs), read };
    },

    async write(path, at, bytes) {
      const file = inRoot(path);
      if (at === 0) await makeFolder(paths.dirname(file));
      const handle = await files.open(file, files.constants.O_RDWR | files.constants.O_CREAT, FILE_MODE);
      try {
        await handle.truncate(at);
        for (let done = 0; done < bytes.length;)
          done += (await handle.write(bytes, done, bytes.length - done, at + done)).bytesWritten;
        await handle.sync();
        if (at === 0) await flushFolderOf(file);
      } catch (error) {
        // The write's own failure is the one to report.
        await handle
          .truncate(at)
          .then(() => handle.sync())
          .catch(() => undefined);
        throw error;
      } finally {
        await handle.close();
      }
    },

    async rename(from, to) {
      await makeFolder(paths.dirname(inRoot(to)));
      await files.rename(inRoot(from), inRoot(to));
      await flushFolderOf(inRoot(to));
      await flushFolderOf(inRoot(from));
    },

    async remove(path, { recursive }) {
      const target = inRoot(path);
      const stats = await files.stat(target).catch(unlessMissing);
      if (!stats) return false;
      const removed = await (
        stats.isDirectory() && !recursive ? files.rmdir(target) : files.rm(target, { recursive })
      ).catch(unlessMissing);
      await flushFolderOf(target);
      return removed !== null;
    },

    async list(path) {
      const entries = await files.readdir(inRoot(path), { withFileTypes: true }).catch(unlessMissing);
      return entries && entries.map((entry) => ({ name: entry.name, isDirectory: entry.isDirectory() }));
    },

    createDirectory: async (path) => makeFolder(inRoot(path)),
  };
}
