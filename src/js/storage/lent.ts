// A back end as one function, which is how it passes between wasm instances. src/host/remote.rs calls it.

/** In an app's folder, once its names are escaped. */
export const ESCAPED_MARK = '.chatkeep.escaped';

export type LentMethod =
  'lock' | 'open' | 'read' | 'release' | 'write' | 'rename' | 'remove' | 'list' | 'fileInfos' | 'createDirectory';

export type Lent = <Result = unknown>(method: LentMethod, ...args: unknown[]) => Promise<Result>;

export interface LentEntry {
  name: string;
  isDirectory?: boolean;
}

/** `handle` is a wasm instance's `BackendHandle`. */
export function lend(handle: Record<LentMethod, unknown>): Lent {
  return (method, ...args) => (handle[method] as (...args: unknown[]) => never)(...args);
}
