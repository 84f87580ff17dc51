// One tab of a store does the work. The others ask it, show what it shows, and wait for their turn.

import type { StorageCore } from '#wasm';
import { publish, subscribe } from '../core/changes.js';
import { type DBOPFS, chosenStorage, coreOf } from '../core/storage.js';
import { Subscribers } from '../core/subscribers.js';
import type { ChatkeepError } from '../types/errors.js';
import type { ChangeListener } from '../types/storage.js';
import type { Sync, SyncOptions, SyncSnapshot } from '../types/sync.js';
import { stopped } from './errors.js';
import { type Schedule, startSchedule } from './schedule.js';

/** Cloning an error would drop its code. */
type Failure = Pick<ChatkeepError, 'message' | 'code'> | null;

type Message =
  | { type: 'hello' | 'leading' }
  | { type: 'now'; id: string }
  | { type: 'done'; id: string; failure: Failure }
  | { type: 'snapshot'; snapshot: SyncSnapshot; failure: Failure };

/** A hidden tab that works for a visible one polls as often as that would, for this long after it was asked. */
const WATCHED_MS = 3_600_000;

const plain = (error: Failure): Failure => error && { message: error.message, code: error.code };
const revived = (failure: Failure): ChatkeepError | null =>
  failure && Object.assign(new Error(failure.message), failure);

function check({ remote, encryption, ...rest }: SyncOptions): void {
  const extra = Object.keys(rest).find((option) => option !== 'storage' && option !== 'workerUrl');
  if (extra) throw new TypeError(`startSync has no option ${extra}`);
  const missing = (['get', 'put', 'list', 'delete'] as const).find((method) => typeof remote?.[method] !== 'function');
  if (missing) throw new TypeError(`the remote has no method ${missing}`);
  const { passphrase, key } = encryption ?? {};
  const isKey = key?.algorithm?.name === 'AES-GCM' && key.usages.includes('encrypt') && key.usages.includes('decrypt');
  if (key === undefined ? typeof passphrase !== 'string' || !passphrase : !isKey || passphrase !== undefined) {
    throw new TypeError(
      'encryption needs either a passphrase that is not empty, or an AES-GCM key that can encrypt and decrypt',
    );
  }
}

/** Keeps the store's chats in step with every device that has this remote and secret. It resolves without the network. */
export async function startSync(options: SyncOptions): Promise<Sync> {
  check(options);
  const storage = chosenStorage(options.storage) as DBOPFS;
  const core = coreOf(storage);
  if (!core) throw new TypeError('sync needs a DBOPFS whose get and set are its own');
  await storage.readyPromise;
  return run(storage, core, { ...options, encryption: { ...options.encryption } });
}

function run(storage: DBOPFS, core: StorageCore, options: SyncOptions): Sync {
  const [self, subscribers, ending] = [crypto.randomUUID(), new Subscribers(), new AbortController()];
  const notify = Subscribers.notifier(new WeakRef(subscribers));
  const asked = new Map<string, { resolve(): void; reject(error: unknown): void }>();
  let snapshot: SyncSnapshot = Object.freeze({ status: 'syncing', progress: null, lastSuccess: null, error: null });
  let askedAt = 0;
  let schedule: Schedule | undefined;
  let resign: (() => Promise<void>) | undefined;
  let stopping: Promise<void> | undefined;

  // By the channel of the store's changes, so that a change always arrives before the `now` that follows it.
  const post = (message: Message): void => publish(`${core.scope}#sync`, { ...message, from: self } as never);
  const share = (): void =>
    post({ type: 'snapshot', snapshot: { ...snapshot, error: null }, failure: plain(snapshot.error) });
  const isVisible = (): boolean => globalThis.document?.visibilityState !== 'hidden';

  function update(changes: Partial<SyncSnapshot>): void {
    if (Object.entries(changes).every(([key, value]) => snapshot[key as keyof SyncSnapshot] === value)) return;
    snapshot = Object.freeze({ ...snapshot, ...changes });
    if (schedule) share();
    notify();
  }

  function settle(id: string, error: unknown): void {
    if (error) asked.get(id)?.reject(error);
    else asked.get(id)?.resolve();
    asked.delete(id);
  }

  /** What a leader that resigns has not done, the next is asked for. */
  function work(id: string): void {
    const own = schedule;
    askedAt = Date.now();
    void own
      ?.now()
      .then(
        () => null,
        (error: ChatkeepError) => error,
      )
      .then((error) => {
        if (error && schedule !== own) return;
        if (asked.has(id)) settle(id, error);
        else post({ type: 'done', id, failure: plain(error) });
      });
  }

  function hear(message: Message): void {
    if (message.type === 'hello' && schedule) share();
    else if (message.type === 'leading') for (const id of asked.keys()) post({ type: 'now', id });
    else if (message.type === 'now') work(message.id);
    else if (message.type === 'done') settle(message.id, revived(message.failure));
    else if (message.type === 'snapshot' && !schedule) update({ ...message.snapshot, error: revived(message.failure) });
  }

  function now(): Promise<void> {
    return new Promise((resolve, reject) => {
      if (stopping) throw stopped();
      const id = crypto.randomUUID();
      asked.set(id, { resolve, reject });
      if (schedule) work(id);
      else post({ type: 'now', id });
    });
  }

  /** Waits for the lock, which a tab lets go of however it ends. */
  function stand(): void {
    const handle = core.locks();
    let hasResigned = false;
    resign = async () => {
      const own = schedule;
      [hasResigned, schedule, resign] = [true, undefined, undefined];
      // Freeing the handle lets go of the lock, also of one that is granted later.
      await own?.stop();
      handle.free();
    };
    handle.lock('sync', true).then(
      () => {
        if (hasResigned) return;
        schedule = startSchedule(storage, options, update, () => isVisible() || Date.now() - askedAt < WATCHED_MS);
        schedule.now().catch(() => undefined);
        for (const id of asked.keys()) work(id);
        post({ type: 'leading' });
      },
      (error: unknown) => hasResigned || console.error(error),
    );
  }

  const { signal } = ending;
  const nudge = (): void => void (isVisible() && now().catch(() => undefined));
  const onMessage: ChangeListener = ({ detail }) => {
    const message = detail as unknown as Message & { from: string };
    if (message.from !== self) hear(message);
  };
  subscribe(() => `${core.scope}#sync`, onMessage, { signal });
  globalThis.addEventListener?.('online', () => schedule?.now().catch(() => undefined), { signal });
  globalThis.addEventListener?.('focus', nudge, { signal });
  globalThis.document?.addEventListener('visibilitychange', nudge, { signal });
  // A page in the back/forward cache can do no work, and Safari takes its locks.
  globalThis.addEventListener?.('pagehide', () => resign?.(), { signal });
  globalThis.addEventListener?.('pageshow', () => resign ?? stand(), { signal });
  stand();
  post({ type: 'hello' });

  function stop(): Promise<void> {
    if (stopping) return stopping;
    stopping = resign?.() ?? Promise.resolve();
    ending.abort();
    for (const id of asked.keys()) settle(id, stopped());
    update({ status: 'stopped', progress: null });
    return stopping;
  }

  return { now, stop, subscribe: subscribers.subscribe, getSnapshot: () => snapshot };
}
