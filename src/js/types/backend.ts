/** A file as it was when it was opened. It is not used after the next write to it. */
export interface BackendFile {
  size: number;
  /** In epoch milliseconds. */
  lastModified: number;
  /** Exactly the bytes from `start` up to `end`. */
  read(start: number, end: number): Promise<Uint8Array>;
}

export interface BackendEntry {
  name: string;
  isDirectory: boolean;
}

/**
 * A small file system for a `DBOPFS`. A path is names joined by `/`, each of at most 255 characters of lower-case
 * ASCII that any disk takes. A change resolves only once it is durable. The store does the locking within one
 * origin or process, and keeping others out is the back end's job.
 */
export interface Backend {
  /** Called by each store before anything else. Resolves a name that is the same wherever these files are. */
  connect(): Promise<string>;
  /** Null if there is no such file. */
  open(path: string): Promise<BackendFile | null>;
  /**
   * Cuts the file to `at` bytes and adds `bytes`, creating it and its folders. A failure leaves none of `bytes`,
   * and a crash may leave the start of them.
   */
  write(path: string, at: number, bytes: Uint8Array): Promise<void>;
  /** Of a file. Replaces `to`, creating its folders. A crash may leave `to` removed and `from` not yet moved. */
  rename(from: string, to: string): Promise<void>;
  /** Resolves whether there was something. Unless `recursive`, it rejects for a folder that is not empty. */
  remove(path: string, options: { recursive: boolean }): Promise<boolean>;
  /** Null if there is no such folder. */
  list(path: string): Promise<BackendEntry[] | null>;
  /** With the folders above it. It may be there already. */
  createDirectory(path: string): Promise<void>;
}
