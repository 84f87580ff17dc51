import { coalesce } from './coalesce.js';
import { notices } from './notices.js';
import { Observable } from './observable.js';
import { library, storage } from './store.js';

/** The list of chats and the room that they take, kept current across tabs. */
class Catalogue extends Observable {
  /** @type {import('chatkeep/library').ListedChat<import('./store.js').ChatMetadata>[] | null} */
  chats = null;
  /** @type {import('chatkeep').StorageUse | null} */
  use = null;

  refresh = coalesce(async () => {
    try {
      [this.chats, this.use] = await Promise.all([library.list(), storage.estimate()]);
      this.changed();
    } catch (error) {
      notices.report(error);
    }
  });

  /** @param {string} name */
  find(name) {
    return this.chats?.find((chat) => chat.name === name);
  }

  async persist() {
    if (!(await storage.persist())) {
      notices.report(
        'The browser would not promise to keep your chats. Bookmark this page and try again, or export a backup.',
      );
    }
    await this.refresh();
  }
}

export const catalogue = new Catalogue();
library.subscribe(catalogue.refresh);
