// When a tab runs an exchange.

import { subscribe } from '../core/changes.js';
import { type DBOPFS, coreOf, linkOf } from '../core/storage.js';
import type { ChangeListener } from '../types/storage.js';
import type { StopOptions, SyncOptions } from '../types/sync.js';
import { type Engine, type Reason, type Report, startEngine } from './engine.js';
import { stopped } from './errors.js';
import type { Status } from './status.js';

export interface Schedule extends Pick<Engine, 'changeKey' | 'createRecoveryKey'> {
  /** Resolves with an exchange that starts after this call. */
  now(): Promise<void>;
  /** Sends any change that came while this tab did not work. */
  catchUp(): void;
  /** Sends what is unsent, for as long as the remote answers and the signal has not fired. */
  flush(signal: StopOptions['signal']): Promise<void>;
  /** Resolves how much is unsent, if that can be told. */
  stop(): Promise<number | undefined>;
}

/** What a schedule needs to know of the other tabs, and tells them. */
export interface Role {
  /** Whether this tab is to poll, and to send changes as they come. */
  works(): boolean;
  /** Whether someone has looked at any tab lately. */
  isWatched(): boolean;
  hear(report: Report): void;
}

/** `flush` gives up when the remote has answered no request for this long. */
const SILENCE_MS = 15_000;

/** While exchanges fail, what is unsent is counted this long after a change. */
const COUNT_MS = 250;

export function startSchedule(storage: DBOPFS, options: SyncOptions, status: Status, role: Role): Schedule {
  const timers: { poll?: number; change?: number | undefined } = {};
  const ending = new AbortController();
  /** Until the first exchange has said how long a change waits, changes are only counted. */
  let afterChange: number | null = null;
  let hasChanged = false;
  let isRunning = false;
  let last: Promise<unknown> = Promise.resolve();
  let next: { reason: Reason; done: Promise<void> } | undefined;
  /** A flush hears through these how the work goes. */
  let flushing: { answer(): void; end(): void } | undefined;

  const { signal } = ending;
  const engine = startEngine(linkOf(storage), options, {
    progress(done, total, unsent) {
      if (!signal.aborted) status.update({ status: 'syncing', progress: { done, total }, unsent });
      if (unsent === 0) flushing?.end();
    },
    answer: () => flushing?.answer(),
  });

  const hear: ChangeListener = ({ detail: { tableName, fileName } }) => {
    const isOwnTable = options.tables?.includes(tableName);
    if (isOwnTable) engine.noteValue(tableName, fileName);
    else if (tableName !== 'chats' && tableName !== 'memories' && !tableName.endsWith('/about')) return;
    // An app that signs out now must not read that nothing is unsent.
    if (!isRunning && role.works()) status.update({ unsent: status.snapshot.unsent || 1 });
    soon();
  };
  const scope = (end: string) => (): string => coreOf(storage)?.scope + end;
  for (const end of ['', '#about']) subscribe(scope(end), hear, { signal });
  // This is how a service says that it has begun to wait for a claim.
  subscribe(scope('#turns'), soon, { signal });

  function soon(): void {
    hasChanged = true;
    if (!role.works()) return;
    timers.change ??= setTimeout(() => {
      timers.change = undefined;
      if (afterChange !== null) request('change').catch(() => undefined);
      else void count();
    }, afterChange ?? COUNT_MS);
  }

  async function count(): Promise<number> {
    const unsent = await engine.countUnsent().catch(() => status.snapshot.unsent);
    if (!signal.aborted) status.update({ unsent });
    return unsent;
  }

  async function run(reason: Reason): Promise<void> {
    if (signal.aborted) throw stopped();
    [hasChanged, isRunning] = [false, true];
    if (reason !== 'change') status.update({ status: 'syncing' });
    const report = await engine.exchange(reason, role.isWatched());
    const { poll, hasMore, hasPulled, error = null, unsent = status.snapshot.unsent, problems = [] } = report;
    isRunning = false;
    if (signal.aborted && error) throw stopped();
    if (signal.aborted) return;
    role.hear(report);
    ({ afterChange } = report);
    if (hasMore || hasChanged) soon();
    if (poll !== null) {
      clearTimeout(timers.poll);
      timers.poll = setTimeout(() => role.works() && request('timer').catch(() => undefined), poll);
      // In Node, polling alone keeps no process alive.
      (timers.poll as { unref?(): void }).unref?.();
    }
    const failed = error?.code === 'SYNC_UNREACHABLE' ? 'offline' : 'error';
    const success = hasPulled && !error && { lastSuccess: Date.now() };
    status.update({ status: error ? failed : 'idle', progress: null, error, unsent, problems, ...success });
    if (error) throw error;
  }

  /** Those that come during one exchange share the next. */
  function request(reason: Reason): Promise<void> {
    const begin = (): Promise<void> => {
      const reason = next?.reason ?? 'asked';
      next = undefined;
      clearTimeout(timers.change);
      timers.change = undefined;
      return run(reason);
    };
    next ??= { reason, done: (last = last.then(begin, begin)) };
    if (next.reason === 'change' || reason === 'asked') next.reason = reason;
    return next.done;
  }

  async function flush(until: StopOptions['signal']): Promise<void> {
    if ((await count()) === 0 || until?.aborted) return;
    const ended = new AbortController();
    let silence: number | undefined;
    await new Promise<void>((resolve) => {
      const end = (): void => resolve();
      const answer = (): void => {
        clearTimeout(silence);
        silence = setTimeout(end, SILENCE_MS);
      };
      flushing = { answer, end };
      answer();
      until?.addEventListener('abort', end, { signal: ended.signal });
      request('change').then(end, end);
    });
    flushing = undefined;
    clearTimeout(silence);
    ended.abort();
  }

  return {
    now: () => request('asked'),
    catchUp: () => void (hasChanged && soon()),
    flush,
    changeKey: engine.changeKey,
    createRecoveryKey: engine.createRecoveryKey,
    stop() {
      ending.abort();
      flushing?.end();
      Object.values(timers).forEach((timer) => clearTimeout(timer));
      return engine.close();
    },
  };
}
