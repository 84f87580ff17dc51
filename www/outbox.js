import { drafts } from './drafts.js';
import { notices } from './notices.js';

/** @typedef {import('./draft.js').Question & { id: string, isAbandoned: boolean }} SentQuestion */

const LOCK = 'chatkeep-demo-question:';

/**
 * The messages that were sent and are not in their chats yet. A tab holds a Web Lock for each one that it sends. So
 * two tabs never send the same one, and a message is known to be abandoned even if its tab has died.
 */
class Outbox {
  /** @type {Map<string, boolean>} */
  #isAbandoned = new Map();

  /**
   * @param {string} name
   * @returns {SentQuestion[]} Oldest first.
   */
  of(name) {
    return Object.entries(drafts.get(name).questions)
      .map(([id, question]) => ({ ...question, id, isAbandoned: this.#watch(name, id) }))
      .sort((a, b) => a.sentAt - b.sentAt);
  }

  /**
   * @param {string} name
   * @param {string} id
   */
  #watch(name, id) {
    if (!this.#isAbandoned.has(id)) {
      this.#isAbandoned.set(id, false);
      const noteRelease = async () => {
        // Its tab may have removed it just before letting go.
        await drafts.read(name);
        this.#isAbandoned.set(id, true);
        drafts.changed();
      };
      navigator.locks.request(LOCK + id, { mode: 'shared' }, noteRelease).catch(notices.report);
    }
    return this.#isAbandoned.get(id) === true;
  }

  /**
   * Runs `send`, unless this or another tab is sending that message already.
   * @param {string} id
   * @param {() => Promise<void>} send
   */
  async claim(id, send) {
    await navigator.locks.request(LOCK + id, { ifAvailable: true }, (lock) => lock && send());
  }
}

export const outbox = new Outbox();
