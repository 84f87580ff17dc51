// Holds the listeners for storage changes, and carries the changes between tabs.

import type { ChangeListener, StorageChange, SubscribeOptions } from '../types/storage.js';

type Change = Omit<StorageChange, 'remote'>;

interface Subscription {
  /** Asked at each change, since a store may learn its app's id late. */
  scope: () => string;
  hear: ChangeListener;
}

const subscriptions = new Set<Subscription>();
let channel: BroadcastChannel | undefined;

/** Whether other tabs may have the store. Node has channels too, and an open one would keep it from exiting. */
const isShared = (scope: string): boolean => 'location' in globalThis && !scope.startsWith('memory/');

function openChannel(): BroadcastChannel {
  channel ??= new BroadcastChannel('chatkeep');
  channel.onmessage = ({ data }: MessageEvent<[string, Change]>) => deliver(...data, true);
  return channel;
}

/** Tells only the listeners in this tab. */
export function deliver(scope: string, change: Change, remote: boolean): void {
  for (const subscription of [...subscriptions]) {
    if (!subscriptions.has(subscription) || subscription.scope() !== scope) continue;
    try {
      subscription.hear(new CustomEvent('change', { detail: { ...change, remote } }));
    } catch (error) {
      console.error(error);
    }
  }
}

export function publish(scope: string, change: Change): void {
  if (isShared(scope)) openChannel().postMessage([scope, change]);
  deliver(scope, change, false);
}

export function subscribe(
  scope: () => string,
  listener: ChangeListener,
  { signal, once }: SubscribeOptions,
): () => void {
  if (typeof listener !== 'function') throw new TypeError('the listener must be a function');
  const subscription: Subscription = {
    scope,
    hear(event) {
      if (once) unsubscribe();
      listener(event);
    },
  };
  function unsubscribe(): void {
    subscriptions.delete(subscription);
    signal?.removeEventListener('abort', unsubscribe);
  }
  if (!signal?.aborted) {
    signal?.addEventListener('abort', unsubscribe);
    subscriptions.add(subscription);
    if (isShared(scope())) openChannel();
  }
  return unsubscribe;
}

/** A whole store is being erased, or is leaving its remote. */
type StoreEvent = 'erased' | 'left';

/** Tells every tab and worker that has the store of this scope. */
export const announce = (scope: string, event: StoreEvent): void => publish(`${scope}#${event}`, {} as Change);

export const onAnnounced = (
  scope: string,
  event: StoreEvent,
  listener: () => void,
  options: SubscribeOptions = {},
): (() => void) => subscribe(() => `${scope}#${event}`, listener, options);
