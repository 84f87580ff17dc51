// The places that prompt and hook files can be in, behind one shape.

import { nodeFileSystem } from '../core/node.js';
import { DBOPFS, chosenStorage } from '../core/storage.js';
import type { ChatServiceConfiguration, FileText } from './configuration.js';

type Bytes = Uint8Array | ArrayBuffer;

/** Each of `list` and `read` resolves null for what is not there. */
interface Place {
  list(directory: string): Promise<string[] | null>;
  read(path: string): Promise<string | Bytes | null>;
  /** Adds empty files, and leaves alone any that exist. */
  create(directory: string, names: string[]): Promise<unknown>;
}

export function filesOf(config: ChatServiceConfiguration): Place {
  const place = placeOf(config);
  return {
    list: async (directory) => (await place.list(directory))?.sort((a, b) => a.localeCompare(b)) ?? null,
    async read(path) {
      const content = await place.read(path);
      return typeof content === 'string' || !content ? content : decode(new Uint8Array(content));
    },
    create: place.create,
  };
}

/** Windows PowerShell writes UTF-16. Fatal, so that any other encoding is reported and not garbled. */
function decode(bytes: Uint8Array): string {
  const isUtf16 = bytes[0] === 0xff && bytes[1] === 0xfe;
  return new TextDecoder(isUtf16 ? 'utf-16le' : 'utf-8', { fatal: true }).decode(bytes);
}

function placeOf({ files, storage }: ChatServiceConfiguration): Place {
  if (files instanceof DBOPFS) return inStorage(() => files);
  if (files && 'getDirectoryHandle' in files) return inDirectory(files as FileSystemDirectoryHandle);
  if (files) return inMap(files instanceof Map ? files : (Object.entries(files) as [string, FileText][]));
  return onDisk() ?? inStorage(() => chosenStorage(storage) as DBOPFS);
}

const segments = (path: string): string[] => path.split(/[/\\]/).filter((name) => name !== '' && name !== '.');

function nullIfMissing(error: unknown): null {
  const { name, code } = error as { name?: string; code?: string };
  if (name === 'NotFoundError' || code === 'ENOENT') return null;
  throw error;
}

/** The names directly in `directory`, of paths given in full. */
function namesIn(directory: string[], paths: string[]): string[] | null {
  const prefix = directory.map((name) => `${name}/`).join('');
  const below = paths.filter((path) => path.startsWith(prefix)).map((path) => path.slice(prefix.length));
  return below.length > 0 ? below.filter((name) => !name.includes('/')) : null;
}

function onDisk(): Place | undefined {
  const fs = nodeFileSystem()?.promises;
  return (
    fs && {
      async list(directory) {
        const names = await fs.readdir(directory).catch(nullIfMissing);
        const stats = await Promise.all(
          (names ?? []).map((name) => fs.stat(`${directory}/${name}`).catch(nullIfMissing)),
        );
        return names && names.filter((_, at) => stats[at]?.isFile());
      },
      read: (path) => fs.readFile(path).catch(nullIfMissing),
      async create(directory, names) {
        await fs.mkdir(directory, { recursive: true });
        for (const name of names) await fs.appendFile(`${directory}/${name}`, '');
      },
    }
  );
}

/** A path's first name is the table, and the rest is the key. A bare name is in the table `files`. */
function inStorage(storage: () => DBOPFS): Place {
  const locate = (path: string): [table: string, key: string] => {
    const [first = '', ...rest] = segments(path);
    return rest.length > 0 ? [first, rest.join('/')] : ['files', first];
  };
  return {
    async list(directory) {
      const [table = 'files', ...rest] = segments(directory);
      return namesIn(rest, await storage().getAllKeys(table));
    },
    read: (path) =>
      storage()
        .readFile(...locate(path))
        .then((file) => file.arrayBuffer(), nullIfMissing),
    create: (directory, names) =>
      Promise.all(names.map((name) => storage().writeFile(...locate(`${directory}/${name}`), '', true))),
  };
}

function inDirectory(root: FileSystemDirectoryHandle): Place {
  async function open(names: string[], create = false): Promise<FileSystemDirectoryHandle> {
    let directory = root;
    for (const name of names) directory = await directory.getDirectoryHandle(name, { create });
    return directory;
  }
  async function list(directory: string): Promise<string[]> {
    const names = [];
    for await (const entry of (await open(segments(directory))).values())
      if (entry.kind === 'file') names.push(entry.name);
    return names;
  }
  async function read(path: string): Promise<Bytes> {
    const names = segments(path);
    const handle = await (await open(names.slice(0, -1))).getFileHandle(names.at(-1) ?? '');
    return (await handle.getFile()).arrayBuffer();
  }
  return {
    list: (directory) => list(directory).catch(nullIfMissing),
    read: (path) => read(path).catch(nullIfMissing),
    async create(directory, names) {
      const opened = await open(segments(directory), true);
      for (const name of names) await opened.getFileHandle(name, { create: true });
    },
  };
}

function inMap(entries: Iterable<[string, FileText]>): Place {
  const files = new Map(Array.from(entries, ([path, text]) => [segments(path).join('/'), text]));
  return {
    list: async (directory) => namesIn(segments(directory), [...files.keys()]),
    async read(path) {
      const entry = files.get(segments(path).join('/'));
      const loaded = typeof entry === 'function' ? await entry() : entry;
      const content: unknown = typeof loaded === 'object' && loaded && 'default' in loaded ? loaded.default : loaded;
      // A bundler hands over a JSON file already parsed.
      return typeof content === 'string' ? content : (JSON.stringify(content) ?? null);
    },
    create: async () => undefined,
  };
}
