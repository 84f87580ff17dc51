import { Observable } from './observable.js';

const PREFIX = 'chatkeep-demo-turn:';

/** Which chats are in a turn, in any tab. A lock tells, since the browser lets it go when a tab dies. */
class LiveTurns extends Observable {
  /** @type {Set<string>} */
  here = new Set();
  /** @type {Set<string>} */
  elsewhere = new Set();
  #channel = new BroadcastChannel('chatkeep-demo-turns');

  async load() {
    this.#channel.onmessage = ({ data }) => this.#watch(data);
    const { held = [] } = await navigator.locks.query();
    for (const { name } of held) if (name?.startsWith(PREFIX)) this.#watch(name.slice(PREFIX.length));
  }

  /** @param {string} name */
  async #watch(name) {
    this.elsewhere.add(name);
    this.changed();
    await navigator.locks.request(PREFIX + name, { mode: 'shared' }, () => this.elsewhere.delete(name));
    this.changed();
  }

  /** @param {string} name */
  has(name) {
    return this.here.has(name) || this.elsewhere.has(name);
  }

  /**
   * @param {string} name
   * @param {AbortSignal} signal
   * @param {() => Promise<void>} turn
   */
  async hold(name, signal, turn) {
    this.here.add(name);
    try {
      await navigator.locks.request(PREFIX + name, { signal }, () => {
        this.#channel.postMessage(name);
        return turn();
      });
    } finally {
      this.here.delete(name);
      this.changed();
    }
  }
}

export const liveTurns = new LiveTurns();
