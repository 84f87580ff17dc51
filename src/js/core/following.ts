// Tells a session or service that a chat's file has changed, in this tab or another.

import { subscribe } from './changes.js';
import { type DBOPFS, coreOf } from './storage.js';
import type { ChangeListener, HostStorage } from '../types/storage.js';

export interface Follower {
  /** A null name stands for every chat. */
  follow(fileName: string | null, action: string, remote: boolean): void;
}

const subscriptions = /* @__PURE__ */ new FinalizationRegistry<() => void>((unsubscribe) => unsubscribe());

/** It does not keep `follower` alive. An app's own store is followed only if it has `subscribeChanges`. */
export function followChats(storage: DBOPFS | HostStorage, follower: Follower): () => void {
  if (!('subscribeChanges' in storage) || typeof storage.subscribeChanges !== 'function') return () => undefined;
  const [listener, core] = [listenerFor(new WeakRef(follower)), coreOf(storage)];
  // A turn that begins is no change to the app's tables, so it is told in a scope of its own.
  const stop = all(storage.subscribeChanges(listener), core && subscribe(turnsOf(core), listener, {}));
  subscriptions.register(follower, stop);
  return stop;
}

// These are not closures of the function above, which would keep the follower alive.
const turnsOf = (core: { scope: string }) => () => `${core.scope}#turns`;
const all =
  (...stops: ((() => void) | undefined)[]) =>
  () =>
    stops.forEach((stop) => stop?.());

function listenerFor(follower: WeakRef<Follower>): ChangeListener {
  return ({ detail: { tableName, fileName, action, remote } }) => {
    if (tableName === 'chats' || tableName.endsWith('/turns')) follower.deref()?.follow(fileName, action, remote);
  };
}
