import type { SnapshotMessage } from './chat.js';
import type { TranscriptRow } from './messages.js';

export interface ChatSummary {
  /** Its `chatFileName`. */
  name: string;
  kind: 'session' | 'service';
  title: string;
  /** Of its last message, in epoch milliseconds. */
  updatedAt: number;
}

/** A session's row, or a service's message. */
export type LibraryMessage = (TranscriptRow & { id: string }) | SnapshotMessage;

export interface ChatPage {
  messages: LibraryMessage[];
  /** Pass it back for the page before this one. Null at the start of the chat. */
  before: string | null;
}

export interface SearchHit {
  name: string;
  /** In a service's chat, it may be on a branch that is not the active one. */
  messageId: string;
  /** Plain text from around the match. */
  snippet: string;
}

export interface LibraryChange {
  /** Null if all chats were deleted. */
  name: string | null;
  action: 'append' | 'write' | 'delete' | 'title';
  /** Whether another tab or worker made it. */
  remote: boolean;
}

export interface ExportOptions {
  /** By default all. */
  names?: readonly string[];
  /** By default a lossless backup, as a zip. */
  format?: 'backup' | 'markdown';
}

export interface ImportProgress {
  /** In bytes, after unpacking. */
  loaded: number;
  total: number;
  /** In conversations. */
  imported: number;
  skipped: number;
}

export interface ImportOptions {
  /** Not awaited. A throw ends the import. */
  onProgress?: (progress: ImportProgress) => void;
  /** The chats that were finished before the abort are kept. */
  signal?: AbortSignal;
}

export interface ImportResult {
  imported: string[];
  /** A `duplicate` is here already, and nothing is wrong with it. */
  skipped: { title: string; reason: string; kind: 'duplicate' | 'failed' }[];
}
