import { coalesce } from './coalesce.js';
import { notices } from './notices.js';
import { Observable } from './observable.js';
import { library } from './store.js';

/** @typedef {import('chatkeep/library').ListedChat<import('./store.js').ChatMetadata>} ListedChat */

/**
 * The library titles a chat that has no words with its file's name, which says nothing to a reader.
 * @param {{ name: string, title: string } | undefined} chat
 */
export const titleOf = (chat) => (chat && chat.title !== chat.name && chat.title) || 'Untitled';

/** The list of chats, kept current across tabs. */
class Catalogue extends Observable {
  /** @type {ListedChat[] | null} */
  chats = null;
  /** @type {Map<string, ListedChat>} Every row on the screen looks its chat up at each render. */
  #byName = new Map();

  refresh = coalesce(async () => {
    try {
      this.chats = await library.list();
      this.#byName = new Map(this.chats.map((chat) => [chat.name, chat]));
      this.changed();
    } catch (error) {
      notices.report(error);
    }
  });

  /** @param {string} name */
  find(name) {
    return this.#byName.get(name);
  }

  /** Throws while a turn is under way in any tab, for an action that would cut it off. */
  async checkAllAtRest() {
    await this.refresh();
    const busy = this.chats?.find(({ status }) => status === 'answering');
    if (busy) throw new Error(`Wait for the reply that is under way in “${titleOf(busy)}”, or stop it.`);
  }
}

export const catalogue = new Catalogue();
library.subscribe(catalogue.refresh);
