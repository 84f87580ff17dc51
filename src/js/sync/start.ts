// Each tab makes sure for itself that its remote and secret are the store's, and does what its own app asks. Of the
// tabs that have, one leads: it polls and sends changes as they come, and the others show what it shows.

import type { StorageCore } from '#wasm';
import { announce, onAnnounced, publish, subscribe } from '../core/changes.js';
import { type DBOPFS, chosenStorage, coreOf, linkOf } from '../core/storage.js';
import type { ErrorCode } from '../types/errors.js';
import type { ChangeListener } from '../types/storage.js';
import type { StopOptions, Sync, SyncOptions } from '../types/sync.js';
import { leaveRemote } from './engine.js';
import { stopped } from './errors.js';
import { checkOptions, checkSecret } from './options.js';
import { type Role, type Schedule, startSchedule } from './schedule.js';
import { type PlainSnapshot, Status } from './status.js';

/** With `hello` a tab asks for the leader's snapshot, and with `looked` for an exchange, since its user has come back. */
type Message = { type: 'hello' | 'looked' } | { type: 'snapshot'; snapshot: PlainSnapshot };

/** A hidden tab that works for a visible one polls as often as that would, for this long after it was asked. */
const WATCHED_MS = 3_600_000;

/** A leader that meets one of these makes way, since another tab may have the right remote or secret. */
const OUSTING: (ErrorCode | undefined)[] = ['APP_DATA_LOCKED', 'SYNC_OTHER_REMOTE'];

const ignore = (): undefined => undefined;

/** Keeps the store's chats in step with every device that has this remote and secret. It resolves without the network. */
export async function startSync(options: SyncOptions): Promise<Sync> {
  const own = checkOptions(options);
  return run(...(await opened(options.storage)), own);
}

/** Ends sync in every tab, and has the store belong to no remote. It needs neither the remote nor its secret. */
export async function leaveSync(options: Pick<SyncOptions, 'storage' | 'workerUrl'> = {}): Promise<void> {
  const [storage, core] = await opened(options.storage);
  // A sync that went on in another tab would bind the store again.
  announce(core.scope, 'left');
  await leaveRemote(linkOf(storage), options.workerUrl);
  // Word of a turn makes the open services look again at the calls that wait for sync.
  publish(`${core.scope}#turns`, { tableName: 'chats/turns', fileName: null, action: 'append' });
}

async function opened(given: DBOPFS | undefined): Promise<[DBOPFS, StorageCore]> {
  const storage = chosenStorage(given) as DBOPFS;
  const core = coreOf(storage);
  if (!core) throw new TypeError('sync needs a DBOPFS whose get and set are its own');
  return [await storage.readyPromise, core];
}

function run(storage: DBOPFS, core: StorageCore, options: SyncOptions): Sync {
  const [self, ending] = [crypto.randomUUID(), new AbortController()];
  /** A leader works only on its own tables, so the syncs that name others have another. */
  const group = JSON.stringify([...(options.tables ?? [])].sort());
  const status = new Status(() => leads && share());
  let askedAt = 0;
  let leads = false;
  /** `resign` is set while the tab leads or waits to. */
  let resign: (() => void) | undefined;
  /** There is none while the page is in the back/forward cache. */
  let schedule: Schedule | undefined;
  let stopping: Promise<{ unsent: number }> | undefined;

  const post = (message: Message): void =>
    publish(`${core.scope}#sync-status${group}`, { ...message, from: self } as never);
  const share = (): void => post({ type: 'snapshot', snapshot: status.toPlain() });
  const isVisible = (): boolean => globalThis.document?.visibilityState !== 'hidden';
  const exchange = (): void => void schedule?.now().catch(ignore);

  const role: Role = {
    works: () => leads || !resign,
    isWatched: () => isVisible() || Date.now() - askedAt < WATCHED_MS,
    hear({ isConnected, error }) {
      if (isConnected && !resign) stand();
      else if (!isConnected && OUSTING.includes(error?.code)) resign?.();
    },
  };

  /** Waits for the lock, which a tab lets go of however it ends. */
  function stand(): void {
    const handle = core.locks();
    // A later start in this tab must not undo a move that another tab has made since.
    options.move = false;
    const own = (resign = (): void => {
      [leads, resign] = [false, undefined];
      // Freeing the handle lets go of the lock, also of one that is granted later.
      handle.free();
    });
    const lead = async (): Promise<void> => {
      const mustWait = (await handle.lock(`sync/leader/${group}`, false)) == null;
      if (mustWait && resign === own) {
        post({ type: 'hello' });
        await handle.lock(`sync/leader/${group}`, true);
      }
      if (resign !== own) return;
      leads = true;
      share();
      // What changed while this tab waited was left to the last leader, which may not have sent it.
      if (mustWait) exchange();
      else schedule?.catchUp();
    };
    lead().catch((error: unknown) => resign === own && console.error(error));
  }

  const onMessage: ChangeListener = ({ detail }) => {
    const message = detail as unknown as Message & { from: string };
    if (message.from === self) return;
    if (message.type === 'snapshot') return void (!role.works() && !stopping && status.take(message.snapshot));
    if (leads && message.type === 'hello') share();
    if (leads && message.type === 'looked') {
      askedAt = Date.now();
      exchange();
    }
  };

  function start(): void {
    schedule ??= startSchedule(storage, options, status, role);
    exchange();
  }

  function pause(): Promise<number | undefined> | undefined {
    const own = schedule;
    schedule = undefined;
    resign?.();
    return own?.stop();
  }

  async function end(signal: StopOptions['signal']): Promise<{ unsent: number }> {
    await schedule?.flush(signal);
    ending.abort();
    try {
      status.update({ unsent: (await pause()) ?? status.snapshot.unsent });
    } finally {
      status.update({ status: 'stopped', progress: null });
    }
    return { unsent: status.snapshot.unsent };
  }

  async function stop(given?: StopOptions): Promise<{ unsent: number }> {
    const left = await (stopping ??= end(given?.signal));
    if (given?.leave) await leaveSync({ ...options, storage });
    return left;
  }

  async function ask<Result>(work: (schedule: Schedule) => Promise<Result>): Promise<Result> {
    if (stopping || !schedule) throw stopped();
    askedAt = Date.now();
    return work(schedule);
  }

  const { signal } = ending;
  const nudge = (): void => void (isVisible() && (role.works() ? exchange() : post({ type: 'looked' })));
  const stopAtOnce = (): void => void (pause()?.catch(ignore), stop());
  subscribe(() => `${core.scope}#sync-status${group}`, onMessage, { signal });
  onAnnounced(core.scope, 'erased', stopAtOnce, { signal });
  onAnnounced(core.scope, 'left', stopAtOnce, { signal });
  globalThis.addEventListener?.('online', () => role.works() && exchange(), { signal });
  globalThis.addEventListener?.('focus', nudge, { signal });
  globalThis.document?.addEventListener('visibilitychange', nudge, { signal });
  // A page in the back/forward cache can do no work, and Safari takes its locks.
  globalThis.addEventListener?.('pagehide', () => pause(), { signal });
  globalThis.addEventListener?.('pageshow', () => schedule ?? start(), { signal });
  start();

  return {
    now: () => ask((schedule) => schedule.now()),
    changeKey: (encryption) => ask((schedule) => schedule.changeKey(checkSecret(encryption, false))),
    createRecoveryKey: () => ask((schedule) => schedule.createRecoveryKey()),
    stop,
    subscribe: status.subscribers.subscribe,
    getSnapshot: () => status.snapshot,
  };
}
