import type { AnyMetadata, SnapshotMessage } from './chat.js';
import type { TranscriptRow } from './messages.js';
import type { Encryption, Unlocking } from './storage.js';

export interface ChatSummary {
  /** Its `chatFileName`. */
  name: string;
  kind: 'session' | 'service';
  /** Its name, until something is said in it. */
  title: string;
  /** Of its last message, in epoch milliseconds. */
  updatedAt: number;
}

/** Keys of a chat's metadata, and the values that they must have. Null matches a missing key. */
export type Where<Metadata extends object = AnyMetadata> = { [Key in keyof Metadata]?: Metadata[Key] | null };

export type SessionPageMessage = TranscriptRow & { id: string };

/** A session's row, or a service's message. */
export type LibraryMessage<Metadata extends object = AnyMetadata> = SessionPageMessage | SnapshotMessage<Metadata>;

interface Page<Kind, Message> {
  /** The kind of the chat, which tells what its messages are. */
  kind: Kind;
  messages: Message[];
  /** Pass it back for the page before this one. Null at the start of the chat. */
  before: string | null;
}

/** `Metadata` is that of a service's messages. */
export type ChatPage<Metadata extends object = AnyMetadata> =
  Page<'service', SnapshotMessage<Metadata>> | Page<'session', SessionPageMessage>;

export interface ReadOptions {
  /** How many messages the page has. By default it is 50. */
  last?: number;
  /** What the page after this one gave, or a message's id. */
  before?: string | null;
  /** The id of a message. The newest branch through it is read in place of the active one. */
  through?: string;
}

export interface SearchHit {
  name: string;
  /** The chat's title. */
  title: string;
  /**
   * In a service's chat, it may be on a branch that is not the active one. A hit in the title has the chat's first
   * message, or an empty id if there is none.
   */
  messageId: string;
  /** Plain text from around the match. */
  snippet: string;
  /** Where the words are in `snippet`, for `slice`. */
  matches: { start: number; end: number }[];
  /** The message's time, in epoch milliseconds. An old session's row may have none. */
  createdAt?: number;
  /** The file's name, if the snippet is from an attachment. */
  attachment?: string;
  /** The tool's name, if the snippet is from the arguments of a call. */
  tool?: string;
  /** This field is there if the snippet is from the chat's title. */
  inTitle?: true;
}

export interface SearchOptions<Metadata extends object = AnyMetadata> {
  where?: Where<Metadata>;
  /** Only the chats with these names are searched. */
  names?: readonly string[];
  /** The earliest and the latest time of a message, in epoch milliseconds. */
  from?: number;
  to?: number;
  /** How many of the query's words a message must have: `all`, the default, or `any`, which suits a whole question. */
  match?: 'all' | 'any';
  /** How many hits to give. By default it is 20. */
  limit?: number;
  /** How many of the best hits to pass over. */
  offset?: number;
}

export interface RecallOptions<Metadata extends object = AnyMetadata> {
  /** Only these chats are recalled. */
  where?: Where<Metadata>;
  /** How many messages one call finds, from 1 to 50. By default it is 8. */
  limit?: number;
}

/** The `data` of a `recall` result is an array of these: the messages that were found, best first. */
export interface Recalled {
  name: string;
  messageId: string;
}

export interface LibraryChange {
  /** Null if all chats were deleted. */
  name: string | null;
  /** With `status`, a turn has begun or ended since `list` was called. */
  action: 'append' | 'write' | 'delete' | 'title' | 'status';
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
  encryption?: Unlocking | null;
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
