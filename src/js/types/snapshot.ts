import type { SnapshotError } from './errors.js';
import type { TransportError } from './transport.js';

export interface DraftToolCall {
  /** Empty until the server gives them. */
  id: string;
  name: string;
  /** Parsed as far as they have arrived. For showing, never for running. */
  args: Record<string, unknown>;
}

/** The reply under way. */
export interface Draft {
  content: string;
  reasoning: string;
  toolCalls: DraftToolCall[];
  /** Of a send with `output`: its JSON as far as it has arrived, and not validated. */
  output?: unknown;
}

export interface PendingApproval {
  id: string;
  name: string;
  args: Record<string, unknown>;
}

/** A call that waits for `respond`. */
export type PendingCall = PendingApproval;

/** A request that failed, and will be made again. */
export interface Retry {
  cause: TransportError;
  /** When, in epoch milliseconds. */
  at: number;
  /** From 1. */
  attempt: number;
}

/** Treat it as read-only: what has not changed is shared with the next one. */
export interface Snapshot<Message, Status extends string> {
  messages: readonly Message[];
  status: Status;
  draft: Draft | null;
  pendingApprovals: readonly PendingApproval[];
  retry: Retry | null;
  /** Why the load or the last turn failed. Null after an abort. */
  error: SnapshotError | null;
}
