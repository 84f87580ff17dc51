// Tells a library's subscribers of changes to chats, to their titles and to their status.

import { deliver, subscribe } from '../core/changes.js';
import { type DBOPFS, coreOf } from '../core/storage.js';
import type { LibraryChange } from '../types/library.js';
import type { ChangeListener } from '../types/storage.js';

/** This maps each store that has been listed to the names of the chats whose turns are being watched. */
const watched = /* @__PURE__ */ new WeakMap<DBOPFS, Set<string>>();

const scopeOf = (storage: DBOPFS, topic: string) => () => `${coreOf(storage)?.scope}#${topic}`;

export function listen(storage: DBOPFS, listener: (change: LibraryChange) => void): () => void {
  const hear: ChangeListener = ({ detail: { tableName, fileName: name, action, remote } }) => {
    const change = ({ write: 'write', append: 'append', delete: 'delete', 'table-delete': 'delete' } as const)[action];
    if (tableName === 'chats') listener({ name, action: change, remote });
  };
  const hearTitle: ChangeListener = ({ detail: { fileName: name, action, remote } }) => {
    if (action === 'write') listener({ name, action: 'title', remote });
  };
  const hearStatus: ChangeListener = ({ detail: { fileName: name, remote } }) => {
    if (watched.has(storage)) listener({ name, action: 'status', remote });
  };
  const stops = [
    storage.subscribeChanges(hear),
    subscribe(scopeOf(storage, 'about'), hearTitle, {}),
    subscribe(scopeOf(storage, 'turns'), hearStatus, {}),
    subscribe(scopeOf(storage, 'ended-turns'), hearStatus, {}),
  ];
  return () => stops.forEach((stop) => stop());
}

/**
 * Gives the function with which a list has a turn watched. A tab that dies announces nothing, so `ended` must
 * wait for the turn's lock.
 */
export function turnWatcher(storage: DBOPFS, ended: (name: string) => Promise<unknown>): (name: string) => void {
  const names = watched.get(storage) ?? new Set();
  watched.set(storage, names);
  return (fileName) => {
    if (names.has(fileName)) return;
    names.add(fileName);
    const tell = (): void => {
      names.delete(fileName);
      deliver(scopeOf(storage, 'ended-turns')(), { tableName: 'chats', fileName, action: 'write' }, false);
    };
    ended(fileName).then(tell, () => names.delete(fileName));
  };
}
