import { library } from '../store.js';

/** @typedef {import('chatkeep/library').LibraryMessage} Message */

export const PAGE = 40;
const SEEKING_PAGE = 2000;

/** The end of a chat's active branch, as far back as it has been read. */
export class Pages {
  /** @type {Message[]} */
  messages = [];
  exists = false;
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
   * Each read builds on the one before.
   * @param {() => Promise<void>} read
   */
  #inTurn(read) {
    return (this.#reading = this.#reading.then(read, read));
  }

  /** Reads the last page again, and keeps the earlier ones if it follows on from them. */
  readEnd(wasReplaced = false) {
    return this.#inTurn(async () => {
      try {
        const { messages, before } = await library.read(this.#name, { last: PAGE });
        const joint = wasReplaced ? -1 : this.messages.findLastIndex(({ id }) => id === messages[0]?.id);
        if (joint === -1) this.#before = before;
        this.messages = this.messages.slice(0, Math.max(joint, 0)).concat(messages);
        this.exists = true;
      } catch (error) {
        if (!(error instanceof Error && error.name === 'NotFoundError')) throw error;
      }
    });
  }

  readEarlier(last = PAGE) {
    return this.#inTurn(async () => {
      if (this.#before === null) return;
      const { messages, before } = await library.read(this.#name, { last, before: this.#before });
      this.messages = messages.concat(this.messages);
      this.#before = before;
    });
  }

  /** @param {string} id */
  async readBackTo(id) {
    while (this.hasEarlier && !this.messages.some((message) => message.id === id)) await this.readEarlier(SEEKING_PAGE);
  }
}
