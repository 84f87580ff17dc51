// The library's wasm, behind calls that may come from another thread.

import instantiateCatalogue, { LibraryCore as CatalogueCore } from '#catalogue-wasm';
import instantiateLibrary, { type ImportCore, LibraryCore } from '#library-wasm';
import { type Connection, type Envelope, connect } from '../core/remote-calls.js';

type AnyMethod = (...args: unknown[]) => unknown;

/** `library` does all that `catalogue` does, and is more than twice its size. */
export type Part = 'catalogue' | 'library';

const PARTS = {
  catalogue: { instantiate: instantiateCatalogue, Core: CatalogueCore as typeof LibraryCore },
  library: { instantiate: instantiateLibrary, Core: LibraryCore },
};

export function serve(post: (envelope: Envelope) => void): Connection['receive'] {
  const libraries = new Map<number, LibraryCore>();
  const imports = new Map<number, ImportCore>();
  let { Core } = PARTS.catalogue;

  function library(id: number): LibraryCore {
    const core =
      libraries.get(id) ??
      new Core(
        (...args: unknown[]) => call('backend', id, ...args),
        (...args: unknown[]) => call('publish', id, ...args),
      );
    libraries.set(id, core);
    return core;
  }

  function free(held: Map<number, { free(): void }>, id: number): void {
    held.get(id)?.free();
    held.delete(id);
  }

  const { call, receive } = connect(post, {
    /** Called again, it hands the later calls to another part. Those under way finish where they began. */
    async start(module: WebAssembly.Module, part: Part) {
      await PARTS[part].instantiate({ module_or_path: module });
      ({ Core } = PARTS[part]);
      for (const id of libraries.keys()) free(libraries, id);
    },
    run: (id: number, method: keyof LibraryCore, ...args: unknown[]) => (library(id)[method] as AnyMethod)(...args),
    close: (id: number) => free(libraries, id),

    restore: (id: number, job: number, entry: unknown, bytes: Uint8Array) =>
      library(id).restore(entry, bytes, (attachment: string) => call('attachment', job, attachment)),
    startImport: (id: number, job: number) =>
      void imports.set(
        job,
        library(id).startImport((start: string) => call('exportFile', job, start)),
      ),
    feed: (job: number, bytes?: Uint8Array) => imports.get(job)?.feed(bytes),
    endImport: (job: number) => free(imports, job),
  });
  return receive;
}
