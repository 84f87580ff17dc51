// The way to a store's search index, whose code is loaded by the first search.

import type { RemoteObject, StoreLink } from '../storage/link.js';
import type { Call } from '../threads/remote-calls.js';
import type { AddOn } from '../threads/threads.js';

const SEARCH: AddOn = {
  name: 'search',
  wasm: () => import('#search-wasm-base64'),
  code: () => import('../worker/search.js'),
};

/** All libraries on one store share its index. */
const searches = /* @__PURE__ */ new WeakMap<StoreLink, Promise<RemoteObject>>();

/** This maps each `ChatLibrary` to a function that calls a method of its `SearchCore`. */
export const indexes = /* @__PURE__ */ new WeakMap<object, Call>();

export async function indexOf(link: StoreLink, workerUrl: string | URL | undefined): Promise<RemoteObject> {
  const known = searches.get(link);
  const search = await known?.catch(() => undefined);
  if ((!search || search.isGone) && searches.get(link) === known)
    searches.set(link, link.create(SEARCH, workerUrl, {}));
  return searches.get(link) as Promise<RemoteObject>;
}
