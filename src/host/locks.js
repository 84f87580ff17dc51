// Watches Web Locks, and tells the holder of one that someone waits for it, which the browser does not.

/** A channel does not hear itself, and the holder may be in this very thread. */
const CHANNEL = 'chatkeep-locks';

/** @type {BroadcastChannel | undefined} */
let listening;
/** @type {BroadcastChannel | undefined} */
let telling;
/** @type {Set<{ name: string, own: number, fire: () => void }>} */
const holders = new Set();

function open() {
  const channel = new BroadcastChannel(CHANNEL);
  // In Node, an open channel would keep the process alive.
  /** @type {{ unref?(): void }} */ (channel).unref?.();
  return channel;
}

/**
 * @param {string} name
 * @param {number} asker
 */
export function sayWanted(name, asker) {
  (telling ??= open()).postMessage([name, asker]);
}

/**
 * Calls `fire` when an asker other than `own` wants the lock, until the returned function is called.
 * @param {string} name
 * @param {number} own
 * @param {() => void} fire
 */
export function whenWanted(name, own, fire) {
  const holder = { name, own, fire };
  holders.add(holder);
  (listening ??= open()).onmessage ??= ({ data: [name, asker] }) => {
    for (const holder of holders) if (holder.name === name && holder.own !== asker) holder.fire();
  };
  return () => void holders.delete(holder);
}

/**
 * Resolves the rest of the name of each held lock that starts with `prefix`. A shared lock is only someone's look.
 * @param {string} prefix
 */
export async function heldLocks(prefix) {
  const { held = [] } = await navigator.locks.query();
  return held.flatMap(({ name, mode }) =>
    mode === 'exclusive' && name?.startsWith(prefix) ? name.slice(prefix.length) : [],
  );
}

/** @param {string} name */
export async function whenReleased(name) {
  await navigator.locks.request(name, { mode: 'shared' }, () => undefined);
}
