// Tells a session or service that a chat's file has changed, in this tab or another.

import type { DBOPFS } from './storage.js';
import type { ChangeListener, HostStorage } from './types/storage.js';

interface Follower {
  /** A null name stands for every chat. */
  follow(fileName: string | null, isAppend: boolean, remote: boolean): void;
}

const subscriptions = /* @__PURE__ */ new FinalizationRegistry<() => void>((unsubscribe) => unsubscribe());

/** It does not keep `follower` alive. An app's own store is followed only if it has `subscribeChanges`. */
export function followChats(storage: DBOPFS | HostStorage, follower: Follower): void {
  if (!('subscribeChanges' in storage) || typeof storage.subscribeChanges !== 'function') return;
  subscriptions.register(follower, storage.subscribeChanges(listenerFor(new WeakRef(follower))));
}

function listenerFor(follower: WeakRef<Follower>): ChangeListener {
  return ({ detail: { tableName, fileName, action, remote } }) => {
    if (tableName === 'chats') follower.deref()?.follow(fileName, action === 'append', remote);
  };
}
