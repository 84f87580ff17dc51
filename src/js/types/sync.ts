import type { DBOPFS } from '../core/storage.js';
import type { ChatkeepError } from './errors.js';
import type { Encryption, Unlocking } from './storage.js';

/** An object store for one user. Keys are lower-case ASCII with slashes, and everything in it is encrypted. */
export interface Remote {
  /** Null if it is missing. */
  get(key: string): Promise<Uint8Array | null>;
  /** False, with nothing written, if `ifAbsent` and the key exists. Of several such calls at once, one may win. */
  put(key: string, bytes: Uint8Array<ArrayBuffer>, options: { ifAbsent: boolean }): Promise<boolean>;
  /** One page of the keys that start with `prefix` and come after `after`, in order, and at least two if there are. Empty at the end. */
  list(prefix: string, options: { after?: string | undefined }): Promise<string[]>;
  /** Also resolves if it is missing. */
  delete(key: string): Promise<unknown>;
}

export interface S3Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string | undefined;
  /** When they run out. A number is in epoch milliseconds. */
  expiration?: Date | number | string | undefined;
}

export interface S3Options {
  /** Such as `https://s3.eu-west-1.amazonaws.com`. The bucket goes into the path, unless the host starts with it. */
  endpoint: string | URL;
  bucket: string;
  /** The folder of this user's objects, such as `users/42`. By default the whole bucket. */
  prefix?: string;
  /** By default what the endpoint's name says, or else `us-east-1`. */
  region?: string;
  /** A function is asked again when they are about to run out, or are refused. */
  credentials: S3Credentials | (() => S3Credentials | Promise<S3Credentials>);
}

export interface SyncOptions {
  /** By default the store that chats use if they are given none. */
  storage?: DBOPFS;
  remote: Remote;
  /** The same on every device. It need not be the store's own. */
  encryption: Unlocking;
  /** The app's own tables that sync too. For each key, the later change or delete wins. */
  tables?: readonly string[];
  /** A store belongs to the remote that it first synced with. Only this lets it send its chats to another. */
  move?: boolean;
  /** Where the app serves `chatkeep/worker.js`. Sync uses it only if the store itself has no worker. */
  workerUrl?: string | URL;
}

/** A chat or a value that is held up. The others go on. */
export interface SyncProblem {
  /** The chat's name or the value's key. Null if this device has never had it. */
  name: string | null;
  error: ChatkeepError;
}

export interface StopOptions {
  /** Ends the sending of what is unsent. */
  signal?: AbortSignal | undefined;
  /** Sync then ends in every tab and the store belongs to no remote, as for a user who turns sync off for good. */
  leave?: boolean | undefined;
}

export interface SyncSnapshot {
  /** `offline` is an error that passes by itself: the remote cannot be reached. */
  status: 'idle' | 'syncing' | 'offline' | 'error' | 'stopped';
  /** In chats and values, while there are some to work on. */
  progress: { done: number; total: number } | null;
  /** In epoch milliseconds. Null until an exchange has succeeded since the start. */
  lastSuccess: number | null;
  /** Of the last exchange. */
  error: ChatkeepError | null;
  /** How many chats and values have changes that the remote may lack. */
  unsent: number;
  problems: readonly SyncProblem[];
}

export interface Sync {
  /** One whole exchange, which starts after this call. Rejects if it failed. */
  now(): Promise<void>;
  /**
   * Makes a new data key under this secret. The old secret opens nothing that is written afterwards. If there was a
   * recovery key, it resolves a new one.
   */
  changeKey(encryption: Encryption): Promise<string | undefined>;
  /** Resolves text to print, which opens the remote as `{ recoveryKey }`. It takes the place of any earlier one. */
  createRecoveryKey(): Promise<string>;
  /** Sends what is unsent if the remote can be reached, and then ends sync in this tab. Resolves how much is left. */
  stop(options?: StopOptions): Promise<{ unsent: number }>;
  subscribe(listener: () => void): () => void;
  /** The same object until something changes. */
  getSnapshot(): SyncSnapshot;
}
