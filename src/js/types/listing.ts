import type { ChatUsage } from './chat.js';
import type { ChatSummary, Where } from './library.js';

/**
 * With `answering`, some tab is in a turn. With `approval` a call waits for a decision, and with `pending` for `respond`
 * or for sync. With `interrupted`, the last reply or call was cut short.
 */
export type ChatStatus = 'idle' | 'answering' | 'approval' | 'pending' | 'interrupted';

export interface ListedChat<Metadata extends object = Record<string, unknown>> extends ChatSummary {
  /** What `update` has set. It is empty until then. */
  metadata: Partial<Metadata>;
  status: ChatStatus;
  /** What `service.usage()` gives. A session stores no usage, so its counts are zero. */
  usage: ChatUsage;
}

export interface ListOptions<Metadata extends object = Record<string, unknown>> {
  where?: Where<Metadata>;
  /** How many chats to give. By default it is all of them. */
  limit?: number;
  /** How many of the newest chats to pass over. */
  offset?: number;
}

export interface ChatChanges<Metadata extends object = Record<string, unknown>> {
  /** A blank or null title goes back to the default, which is the first question. */
  title?: string | null;
  /** JSON. Each key replaces the one that is there, and null removes it. */
  metadata?: { [Key in keyof Metadata]?: Metadata[Key] | null };
}
