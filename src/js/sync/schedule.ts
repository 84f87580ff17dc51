// When the tab that does the work runs an exchange.

import { subscribe } from '../core/changes.js';
import { type DBOPFS, coreOf, linkOf } from '../core/storage.js';
import type { ChangeListener } from '../types/storage.js';
import type { SyncOptions, SyncSnapshot } from '../types/sync.js';
import { startEngine } from './engine.js';
import { stopped } from './errors.js';

export interface Schedule {
  /** Resolves with an exchange that starts after this call. */
  now(): Promise<void>;
  stop(): Promise<void>;
}

/** `isWatched` tells whether someone has looked at any tab lately. */
export function startSchedule(
  storage: DBOPFS,
  options: SyncOptions,
  update: (changes: Partial<SyncSnapshot>) => void,
  isWatched: () => boolean,
): Schedule {
  const timers: { poll?: number; change?: number | undefined } = {};
  const ending = new AbortController();
  /** Until the first exchange has said how long a change waits, changes are only noted. */
  let afterChange: number | null = null;
  let hasChanged = false;
  let last: Promise<unknown> = Promise.resolve();
  let next: { polls: boolean; done: Promise<void> } | undefined;

  const { signal } = ending;
  const engine = startEngine(linkOf(storage), options, (done, total) => {
    if (!signal.aborted) update({ status: 'syncing', progress: { done, total } });
  });

  const hear: ChangeListener = ({ detail: { tableName } }) => {
    if (tableName === 'chats' || tableName === 'memories' || tableName.endsWith('/about')) soon();
  };
  for (const end of ['', '#about']) subscribe(() => coreOf(storage)?.scope + end, hear, { signal });

  function soon(): void {
    hasChanged = true;
    if (afterChange === null) return;
    timers.change ??= setTimeout(() => {
      timers.change = undefined;
      if (afterChange !== null) request(false).catch(() => undefined);
    }, afterChange);
  }

  async function run(polls: boolean): Promise<void> {
    if (signal.aborted) throw stopped();
    hasChanged = false;
    if (polls) update({ status: 'syncing' });
    const { poll, hasMore, hasPulled, error, ...report } = await engine.exchange(polls, isWatched());
    if (signal.aborted && error) throw stopped();
    if (signal.aborted) return;
    ({ afterChange } = report);
    if (hasMore || hasChanged) soon();
    if (poll !== null) {
      clearTimeout(timers.poll);
      timers.poll = setTimeout(() => request(true).catch(() => undefined), poll);
      // In Node, polling alone keeps no process alive.
      (timers.poll as { unref?(): void }).unref?.();
    }
    if (!error)
      return update({ status: 'idle', progress: null, error: null, ...(hasPulled && { lastSuccess: Date.now() }) });
    update({ status: error.code === 'SYNC_UNREACHABLE' ? 'offline' : 'error', progress: null, error });
    throw error;
  }

  /** Those that come during one exchange share the next. */
  function request(polls: boolean): Promise<void> {
    const begin = (): Promise<void> => {
      const polls = !!next?.polls;
      next = undefined;
      clearTimeout(timers.change);
      timers.change = undefined;
      return run(polls);
    };
    next ??= { polls, done: (last = last.then(begin, begin)) };
    next.polls ||= polls;
    return next.done;
  }

  return {
    now: () => request(true),
    stop() {
      ending.abort();
      Object.values(timers).forEach((timer) => clearTimeout(timer));
      return engine.close();
    },
  };
}
