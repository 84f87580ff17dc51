// Sync's snapshot, and the form in which it passes between tabs.

import { Subscribers } from '../core/subscribers.js';
import type { ChatkeepError } from '../types/errors.js';
import type { SyncProblem, SyncSnapshot } from '../types/sync.js';

/** Cloning an error would drop its code. */
type Failure = Pick<ChatkeepError, 'message' | 'code'>;

export type PlainSnapshot = Omit<SyncSnapshot, 'error' | 'problems'> & {
  error: Failure | null;
  problems: { name: SyncProblem['name']; error: Failure }[];
};

const NO_PROBLEMS: readonly SyncProblem[] = /* @__PURE__ */ Object.freeze([]);

const plain = ({ message, code }: Failure): Failure => ({ message, code });
const revived = (failure: Failure): ChatkeepError => Object.assign(new Error(failure.message), failure);

export class Status {
  readonly subscribers = new Subscribers();
  readonly #notify = Subscribers.notifier(new WeakRef(this.subscribers));
  snapshot: SyncSnapshot = Object.freeze({
    status: 'syncing',
    progress: null,
    lastSuccess: null,
    error: null,
    unsent: 0,
    problems: NO_PROBLEMS,
  });

  constructor(private readonly onChange: () => void) {}

  update(changes: Partial<SyncSnapshot>): void {
    const next = { ...this.snapshot, ...changes };
    if (next.problems.length === 0) next.problems = NO_PROBLEMS;
    const { progress } = this.snapshot;
    if (next.progress?.done === progress?.done && next.progress?.total === progress?.total) next.progress = progress;
    if (Object.entries(next).every(([key, value]) => this.snapshot[key as keyof SyncSnapshot] === value)) return;
    this.snapshot = Object.freeze(next);
    this.onChange();
    this.#notify();
  }

  toPlain(): PlainSnapshot {
    const { error, problems, ...rest } = this.snapshot;
    return {
      ...rest,
      error: error && plain(error),
      problems: problems.map((it) => ({ ...it, error: plain(it.error) })),
    };
  }

  take({ error, problems, ...rest }: PlainSnapshot): void {
    this.update({
      ...rest,
      error: error && revived(error),
      problems: problems.map((it) => ({ ...it, error: revived(it.error) })),
    });
  }
}
