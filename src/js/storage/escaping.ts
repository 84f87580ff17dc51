// Gives a disk only names that every disk keeps apart and lists back unchanged: short, lower-case ASCII.

import { ESCAPED_MARK, type Lent, type LentEntry } from './lent.js';

/** Starts every name that is not stored as it is. */
const ESCAPED = '%%';
/** Ends a folder that holds the rest of a long name. */
const CONTINUED = '+';
const LONGEST = 240;

const PLAIN = /^[a-z0-9._-]*[a-z0-9_-]$/;
const WINDOWS_DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/;

const percent = (text: string): string =>
  Array.from(new TextEncoder().encode(text), (byte) => `%${byte.toString(16).padStart(2, '0')}`).join('');

function escapeName(name: string): string {
  if (PLAIN.test(name) && name.length <= LONGEST && !WINDOWS_DEVICE.test(name)) return name;
  const text = name.replace(/[^a-z0-9._-]|\.$/gu, percent);
  return (text.match(new RegExp(`.{1,${LONGEST}}`, 'g')) ?? []).map((part) => ESCAPED + part).join(`${CONTINUED}/`);
}

/** Undefined for a name that escaping does not give, such as one that another program put there. */
function unescapeName(stored: string): string | undefined {
  try {
    const name = decodeURIComponent(stored.replaceAll(`${CONTINUED}/${ESCAPED}`, '').replace(ESCAPED, ''));
    return escapeName(name) === stored ? name : undefined;
  } catch {
    return undefined;
  }
}

const escapePath = (path: unknown): string => String(path).split('/').map(escapeName).join('/');
const isContinued = ({ name, isDirectory }: LentEntry): boolean =>
  !!isDirectory && name.startsWith(ESCAPED) && name.endsWith(CONTINUED);
const below = (folder: string, name: string): string => (folder ? `${folder}/${name}` : name);

export function escaping(call: Lent): Lent {
  /** With their names as they are stored, from `folder` down. */
  async function entriesOf(method: 'list' | 'fileInfos', folder: string): Promise<LentEntry[] | null> {
    const listed = await call<LentEntry[] | null>('list', folder);
    if (!listed) return null;
    const entries =
      method === 'list' ? listed.filter((entry) => !isContinued(entry)) : await call<LentEntry[]>(method, folder);
    for (const { name } of listed.filter(isContinued)) {
      for (const entry of (await entriesOf(method, below(folder, name))) ?? [])
        entries.push({ ...entry, name: `${name}/${entry.name}` });
    }
    return entries;
  }

  /** The folders of a long name hold a part of it, and so go with it. */
  async function removeEmptyParts(path: string): Promise<void> {
    const folder = path.slice(0, path.lastIndexOf('/'));
    if (folder.endsWith(CONTINUED) && (await call('remove', folder, false).catch(() => false)))
      await removeEmptyParts(folder);
  }

  async function run(...[method, first, ...rest]: Parameters<Lent>): Promise<unknown> {
    if (method === 'lock' || method === 'read' || method === 'release') return call(method, first, ...rest);
    const path = escapePath(first);
    if (method === 'list' || method === 'fileInfos') {
      const entries = (await entriesOf(method, path))?.map((entry) => ({ ...entry, name: unescapeName(entry.name) }));
      return entries?.filter(({ name }) => name !== undefined) ?? (method === 'list' ? null : []);
    }
    const outcome = await call(method, path, ...(method === 'rename' ? rest.map(escapePath) : rest));
    if (method === 'rename' || method === 'remove') await removeEmptyParts(path);
    return outcome;
  }
  return run as Lent;
}

/** As `escaping`, after renaming what version 0.1 stored under the keys themselves. A crash only delays that. */
export async function adopt(call: Lent): Promise<Lent> {
  async function renameIn(folder: string, target: string): Promise<void> {
    for (const entry of (await call<LentEntry[] | null>('list', folder)) ?? []) {
      if (isContinued(entry)) continue;
      // Apple's disks list a name decomposed, whichever way the key was spelled. Keys are nearly always composed.
      const name = unescapeName(entry.name) === undefined ? escapeName(entry.name.normalize('NFC')) : entry.name;
      const [from, to] = [below(folder, entry.name), below(target, name)];
      if (entry.isDirectory) {
        if (from !== to) await call('createDirectory', to);
        await renameIn(from, to);
        if (from !== to) await call('remove', from, false);
      } else if (from !== to) await call('rename', from, to);
    }
  }
  const isMarked = async (): Promise<boolean> =>
    !!(await call<LentEntry[] | null>('list', ''))?.some(({ name }) => name === ESCAPED_MARK);

  if (!(await isMarked())) {
    const lock = await call('lock', 'escaping', true);
    try {
      if (!(await isMarked())) await renameIn('', '');
      await call('createDirectory', ESCAPED_MARK);
    } finally {
      await call('release', lock);
    }
  }
  return escaping(call);
}
