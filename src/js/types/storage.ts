import type { Backend } from './backend.js';

export type * from './backend.js';

/** The key is for AES-GCM, with the usages `encrypt` and `decrypt`. It need not be extractable. */
export type Encryption =
  | { passphrase: string; key?: never; recoveryKey?: never }
  | { key: CryptoKey; passphrase?: never; recoveryKey?: never };

/** What opens a store, a backup or a remote: its secret, or the text that `createRecoveryKey` gave. */
export type Unlocking = Encryption | { recoveryKey: string; passphrase?: never; key?: never };

export type StorageBackend = 'opfs' | 'indexeddb' | 'auto' | 'memory';

export interface StorageOptions {
  /** Lower-case words joined by hyphens. By default what the page names, else `'default'`. */
  applicationId?: string;
  /** By default `'opfs'`. Each `'memory'` store is separate, and lasts as long as its object. */
  backend?: StorageBackend | Backend;
  /** Encrypts every name and value. A plain store is encrypted before it is ready. A lost key is lost chats. */
  encryption?: Unlocking | null;
  /** Where the app serves `chatkeep/worker.js`, if the worker cannot start by itself. */
  workerUrl?: string | URL;
}

/** An app's own store. Its two methods must behave as those of `DBOPFS`. */
export interface HostStorage {
  get(table: string, key: string, force?: boolean): unknown;
  set(table: string, key: string, value: unknown, append?: boolean): unknown;
}

export interface StorageChange {
  tableName: string;
  /** Null for `'table-delete'`. */
  fileName: string | null;
  action: 'write' | 'append' | 'delete' | 'table-delete';
  /** Whether another tab or worker made it. */
  remote: boolean;
}

/** Not awaited. A throw is logged. */
export type ChangeListener = (event: CustomEvent<StorageChange>) => void;

export interface SubscribeOptions {
  signal?: AbortSignal;
  once?: boolean;
}

export interface FileMetadata {
  lastModified: number;
  size: number;
  type: string;
}

export interface TableRemoval {
  status: 'removed' | 'absent' | 'not-empty';
  removed: boolean;
  tableName: string;
  directoryName: string;
}

export interface StorageUse {
  /** In bytes. */
  usage: number | null;
  quota: number | null;
  /** Whether the browser has agreed not to evict the data. */
  persisted: boolean;
}
