// When the tab that does the work runs an exchange.

import type { StorageCore } from '#wasm';
import type { ChatkeepError } from '../types/errors.js';
import type { SyncOptions, SyncSnapshot } from '../types/sync.js';
import { startEngine } from './engine.js';
import { stopped } from './errors.js';

/** Long enough for a question's answer to have begun, so that a turn is sent as one. */
const AFTER_CHANGE_MS = 500;
/** The wait doubles with each exchange that finds nothing or fails. */
const [SHORTEST_POLL_MS, LONGEST_POLL_MS, LONGEST_HIDDEN_POLL_MS] = [2000, 60_000, 600_000];

export interface Schedule {
  /** Resolves with an exchange that starts after this call. */
  now(): Promise<void>;
  stop(): Promise<void>;
}

/** `isWatched` tells whether someone has looked at any tab lately. */
export function startSchedule(
  core: StorageCore,
  options: SyncOptions,
  update: (changes: Partial<SyncSnapshot>) => void,
  isWatched: () => boolean,
): Schedule {
  const timers: { poll?: number; change?: number | undefined } = {};
  let [pause, hadWork, hasFailed, isStopped] = [SHORTEST_POLL_MS, false, false, false];
  let last: Promise<unknown> = Promise.resolve();
  let next: { polls: boolean; done: Promise<void> } | undefined;

  const engine = startEngine(core, options, {
    onChange: soon,
    onProgress(done, total) {
      hadWork = true;
      if (!isStopped) update({ status: 'syncing', progress: { done, total } });
    },
  });

  function soon(): void {
    // After a failure, the back-off holds for changes too.
    if (hasFailed || isStopped) return;
    timers.change ??= setTimeout(() => {
      timers.change = undefined;
      if (!hasFailed) request(false).catch(() => undefined);
    }, AFTER_CHANGE_MS);
  }

  function pollLater(): void {
    pause =
      hadWork && !hasFailed
        ? SHORTEST_POLL_MS
        : Math.min(2 * pause, isWatched() ? LONGEST_POLL_MS : LONGEST_HIDDEN_POLL_MS);
    clearTimeout(timers.poll);
    timers.poll = setTimeout(() => request(true).catch(() => undefined), pause * (0.9 + Math.random() / 5));
    // In Node, polling alone keeps no process alive.
    (timers.poll as { unref?(): void }).unref?.();
  }

  async function run(polls: boolean): Promise<void> {
    if (isStopped) throw stopped();
    hadWork = false;
    if (polls) update({ status: 'syncing' });
    try {
      const { hasMore, hasPulled } = await engine.exchange(polls);
      if (isStopped) return;
      hasFailed = false;
      update({ status: 'idle', progress: null, error: null, ...(hasPulled && { lastSuccess: Date.now() }) });
      if (hasMore) soon();
      if (hasPulled) pollLater();
    } catch (cause) {
      if (isStopped) throw stopped();
      const error = cause as ChatkeepError;
      // What is wrong with one chat must not hold up the others.
      hasFailed = !/^(SYNC_DAMAGED|SYNC_CONFLICT|AI_CHAT_)/.test(error.code);
      hadWork = false;
      update({ status: error.code === 'SYNC_UNREACHABLE' ? 'offline' : 'error', progress: null, error });
      pollLater();
      throw error;
    }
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
      isStopped = true;
      Object.values(timers).forEach((timer) => clearTimeout(timer));
      return engine.close();
    },
  };
}
