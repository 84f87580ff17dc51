import * as indexeddb from './indexeddb.js';
import * as opfs from './opfs.js';

/** The back end under test. A page opened with `?backend=indexeddb` runs its suite on that one. */
export const BACKEND = new URLSearchParams(location.search).get('backend') ?? 'opfs';

export const { readText, writeText, filesMentioning } = { opfs, indexeddb }[BACKEND];
