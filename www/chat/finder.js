import { notices } from '../notices.js';
import { isStored } from '../store.js';

/**
 * @typedef {object} Sought
 * @property {string} id
 * @property {string[]} [words] To mark in it.
 * @property {boolean} [isRevisit] The history or a reload led to it, and not a click.
 * @property {() => void} [onLeave] Called when the user goes on from it, or it turns out to be gone.
 */

/** @type {Map<string, string | undefined>} For each chat, the message at which it ended when one was last found. */
const endsWhenFound = new Map();

/** A search for a message reads at least this many at a time, and doubles that as it goes back. */
const SEEKING_PAGE = 2000;

/** Brings one message of a chat into view. It leaves the active branch only if that hides nothing unasked. */
export class Finder {
  /** @type {Sought | null} */
  #sought = null;
  /** @type {'seeking' | 'found' | 'elsewhere'} */
  #state = 'seeking';
  #chat;

  /** @param {import('./chat.js').Chat} chat */
  constructor(chat) {
    this.#chat = chat;
  }

  /** The message to show and mark. */
  get target() {
    return this.#state === 'found' ? this.#sought : null;
  }

  /** Whether the message is on another branch, to which the chat did not switch. */
  get isElsewhere() {
    return this.#sought !== null && this.#state === 'elsewhere';
  }

  /** @param {Sought | null} sought */
  async seek(sought) {
    const chat = this.#chat;
    this.#sought = sought;
    this.#state = 'seeking';
    if (!sought) return;
    const { id, isRevisit } = sought;
    const isShown = () => chat.messages.some((message) => message.id === id);
    const end = () => chat.messages.at(-1)?.id;
    await chat.loading;
    await this.loadBackTo(id);
    const isOnBranch = chat.agent !== undefined && !isShown() && (await isStored(chat.name, id));
    // A revisit would hide whatever was said or chosen since.
    const maySwitch = chat.isIdle && (!isRevisit || endsWhenFound.get(chat.name) === end());
    if (isOnBranch && maySwitch && this.#sought === sought) {
      await chat.agent?.switchBranch(id);
      await this.loadBackTo(id);
    }
    if (this.#sought !== sought) return;
    if (!isShown() && !isOnBranch) {
      if (!isRevisit) notices.report('That message is no longer in this chat.');
      return this.leave();
    }
    this.#state = isShown() ? 'found' : 'elsewhere';
    if (isShown() && maySwitch) endsWhenFound.set(chat.name, end());
    chat.changed();
  }

  /** @param {string} [id] Without one, the active branch is loaded back to its start. */
  async loadBackTo(id) {
    const chat = this.#chat;
    while (chat.snapshot.hasEarlier && !chat.messages.some((message) => message.id === id))
      await chat.conversation?.loadEarlier(Math.max(SEEKING_PAGE, chat.messages.length));
  }

  /** Switches to the branch of the message that is elsewhere. */
  switchOver() {
    return this.seek(this.#sought && { ...this.#sought, isRevisit: false });
  }

  leave = () => {
    this.#sought?.onLeave?.();
    this.#sought = null;
    this.#chat.changed();
  };
}
