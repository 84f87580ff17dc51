// Makes an app's `Backend` into what the wasm calls.

import type { Backend, BackendFile } from '../types/backend.js';
import { type Lent, lend } from './lent.js';

const METHODS = ['connect', 'open', 'write', 'rename', 'remove', 'list', 'createDirectory'] as const;

/** The scope names the app's files, wherever they are opened from. */
export async function connect(backend: Backend, applicationId: string): Promise<{ lender: Lent; scope: string }> {
  const missing = METHODS.find((method) => typeof backend[method] !== 'function');
  if (missing) throw new TypeError(`the backend has no method ${missing}`);
  const scope = `custom/${await backend.connect()}/${applicationId}`;
  const files = new Map<number, BackendFile>();
  let issued = 0;

  const lender = lend({
    release: (number: number) => files.delete(number),
    async open(path: string) {
      const file = await backend.open(path);
      if (file) files.set(++issued, file);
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
    list: (path: string) => backend.list(path),
    createDirectory: (path: string) => backend.createDirectory(path),
  });
  return { lender, scope };
}
