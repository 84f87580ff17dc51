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
}

export interface PendingApproval {
  id: string;
  name: string;
  args: Record<string, unknown>;
}

/** Treat it as read-only: what has not changed is shared with the next one. */
export interface Snapshot<Message, Status extends string> {
  messages: readonly Message[];
  status: Status;
  draft: Draft | null;
  pendingApprovals: readonly PendingApproval[];
  /** Why the load or the last turn failed. Null after an abort. */
  error: unknown;
}
