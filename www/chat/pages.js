import { library, unlessMissing } from '../store.js';
import { PAGE } from './snapshot.js';

/** The end of a session's chat, as far back as it has been read. */
export class Pages {
  /** @type {import('./snapshot.js').Message[]} */
  messages = [];
  /** @type {string | null} */
  #before = null;
  #name;
  /** @type {Promise<unknown>} */
  #reading = Promise.resolve();

  /** @param {string} name */
  constructor(name) {
    this.#name = name;
  }

  get hasEarlier() {
    return this.#before !== null;
  }

  /**
   * Each read builds on the one before, so they run one at a time.
   * @param {() => Promise<void>} read
   */
  #inOrder(read) {
    return (this.#reading = this.#reading.then(read, read));
  }

  /** Reads the last page again, and keeps the earlier ones if it follows on from them. */
  readEnd(wasReplaced = false) {
    return this.#inOrder(async () => {
      const page = await library.read(this.#name, { last: PAGE }).catch(unlessMissing);
      if (!page) return;
      const joint = wasReplaced ? -1 : this.messages.findLastIndex(({ id }) => id === page.messages[0]?.id);
      if (joint === -1) this.#before = page.before;
      this.messages = this.messages.slice(0, Math.max(joint, 0)).concat(page.messages);
    });
  }

  /** @param {number} last */
  readEarlier(last) {
    return this.#inOrder(async () => {
      if (this.#before === null) return;
      const { messages, before } = await library.read(this.#name, { last, before: this.#before });
      this.messages = [...messages, ...this.messages];
      this.#before = before;
    });
  }
}
