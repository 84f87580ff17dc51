import type { SnapshotMessage } from './chat.js';
import type { TranscriptRow } from './messages.js';
import type { Encryption } from './storage.js';

export interface ChatSummary {
  /** Its `chatFileName`. */
  name: string;
  kind: 'session' | 'service';
  /** Its name, until something is said in it. */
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
  /** The chat's. */
  title: string;
  /** In a service's chat, it may be on a branch that is not the active one. */
  messageId: string;
  /** Plain text from around the match. */
  snippet: string;
  /** Where the words are in `snippet`, for `slice`. */
  matches: { start: number; end: number }[];
  /** The message's time, in epoch milliseconds. An old session's row may have none. */
  createdAt?: number;
  /** The file's name, if the snippet is from an attachment. */
  attachment?: string;
}

export interface SearchOptions {
  /** By default 20. */
  limit?: number;
  /** How many of the best hits to pass over. */
  offset?: number;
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
  /** For a backup. By default the store's own, if it is encrypted. Null gives a plain zip. */
  encryption?: Encryption | null;
  /** Counts chats. Not awaited. A throw ends the export. */
  onProgress?: (progress: { loaded: number; total: number }) => void;
  signal?: AbortSignal;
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
  /** Opens an encrypted backup. A store opens its own without it. */
  encryption?: Encryption | null;
  /** Not awaited. A throw ends the import. */
  onProgress?: (progress: ImportProgress) => void;
  /** The chats that were finished before the abort are kept. */
  signal?: AbortSignal;
}

export interface ImportResult {
  imported: string[];
  /** A `duplicate` is here already, and nothing is wrong with it. */
  skipped: { title: string; reason: string; kind: 'duplicate' | 'failed' }[];
  /** The imported chats that lack something which their owner saw, with a sentence for each such thing. */
  incomplete: { name: string; title: string; lost: string[] }[];
}
