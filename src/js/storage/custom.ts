// Makes an app's `Backend` into what the wasm calls.

import type { Backend, BackendFile } from '../types/backend.js';
import { escaping } from './escaping.js';
import type { Layers } from './layers.js';
import type { Lent, LentMethod } from './lent.js';

const METHODS = ['connect', 'open', 'write', 'rename', 'remove', 'list', 'createDirectory'] as const;

/** `engine` lends the locks, which the engine keeps by the scope. */
export async function connect(
  backend: Backend,
  applicationId: string,
  engine: (scope: string) => Lent,
): Promise<Layers> {
  const missing = METHODS.find((method) => typeof backend[method] !== 'function');
  if (missing) throw new TypeError(`the backend has no method ${missing}`);
  const scope = `custom/${await backend.connect()}/${applicationId}`;
  const locks = engine(scope);
  // Below zero, apart from the numbers of locks.
  const files = new Map<number, BackendFile>();
  let issued = 0;

  const list = async (path: string): ReturnType<Backend['list']> =>
    (await backend.list(path))?.map(({ name, isDirectory }) => ({ name, isDirectory })) ?? null;
  const methods: Record<LentMethod, (...args: never[]) => unknown> = {
    lock: (name: string, waits: boolean) => locks('lock', name, waits),
    release: (number: number) => (number < 0 ? files.delete(number) : locks('release', number)),
    async open(path: string) {
      const file = await backend.open(path);
      if (file) files.set(--issued, file);
      return file && { size: file.size, lastModified: file.lastModified, number: issued };
    },
    async read(number: number, start: number, end: number) {
      const bytes = await files.get(number)?.read(start, end);
      if (bytes?.length !== end - start)
        throw new DOMException('the file changed while it was read', 'NotReadableError');
      return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
    },
    async write(path: string, at: number, bytes: Uint8Array, size: number | null) {
      if (size !== null || at > 0) {
        const found = (await backend.open(path))?.size ?? 0;
        const message = 'another program changed the file during this write';
        if (found < at || found !== (size ?? found))
          throw Object.assign(new Error(message), { code: 'AI_CHAT_TRANSACTION_SETTLED' });
      }
      await backend.write(path, at, bytes);
    },
    rename: (from: string, to: string) => backend.rename(from, to),
    remove: (path: string, recursive: boolean) => backend.remove(path, { recursive }),
    list,
    async fileInfos(path: string) {
      const names = (await list(path))?.filter(({ isDirectory }) => !isDirectory) ?? [];
      const opened = await Promise.all(names.map(({ name }) => backend.open(`${path}/${name}`)));
      return opened.flatMap((file, at) =>
        file ? { name: names[at]?.name, size: file.size, lastModified: file.lastModified } : [],
      );
    },
    createDirectory: (path: string) => backend.createDirectory(path),
  };

  const escaped = escaping((async (method, ...args) => methods[method](...(args as never[]))) as Lent);
  const inApp = (path: unknown): string => (path ? `${applicationId}/${String(path)}` : applicationId);
  const call: Lent = (method, first, ...rest) => {
    if (method === 'lock' || method === 'read' || method === 'release') return escaped(method, first, ...rest);
    return escaped(method, inApp(first), ...(method === 'rename' ? rest.map(inApp) : rest));
  };
  return { call, scope };
}
