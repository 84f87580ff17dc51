import { Chat } from './chat/chat.js';
import { keepUnsent } from './chat/unsent.js';
import { notices } from './notices.js';
import { Observable } from './observable.js';
import { library } from './store.js';

/** @param {string} name */
export const linkTo = (name) => `#${new URLSearchParams({ chat: name })}`;

/** Not `randomUUID`, which an insecure origin lacks: the page must get as far as saying why it cannot store. */
const newName = () => `${[...crypto.getRandomValues(new Uint32Array(3))].map((part) => part.toString(36)).join('-')}.jsonl`;

/** Which chat is in view. The address names it, so reloads, links and the back button work. */
class Navigation extends Observable {
  /** @type {Map<string, Chat>} */
  #open = new Map();
  chat = this.#chatOfAddress();

  #chatOfAddress() {
    const named = new URLSearchParams(location.hash.slice(1)).get('chat');
    const name = named || newName();
    // Even a new chat is named, so that what was typed in it outlives a reload.
    if (!named) history.replaceState(null, '', linkTo(name));
    // A chat that is answering goes on out of view.
    for (const [other, chat] of this.#open) if (other !== name && !chat.busy) this.#open.delete(other);
    const chat = this.#open.get(name) ?? new Chat(name);
    this.#open.set(name, chat);
    return chat;
  }

  followAddress = () => {
    this.chat = this.#chatOfAddress();
    this.changed();
  };

  /**
   * @param {string} [name] By default a new chat.
   * @param {string} [messageId]
   */
  go(name, messageId) {
    if (name !== this.chat.name) history.pushState(null, '', name ? linkTo(name) : '#');
    this.followAddress();
    if (messageId) this.chat.reveal(messageId).catch(notices.report);
  }

  /** @param {import('chatkeep/library').LibraryChange} change */
  hear = ({ name, action, remote }) => {
    for (const chat of [...this.#open.values()]) {
      if ((name !== null && name !== chat.name) || action === 'title') continue;
      if (action !== 'delete') {
        chat.noteChange(action === 'write');
        continue;
      }
      chat.stop();
      keepUnsent(chat.name, '');
      this.#open.delete(chat.name);
      if (chat !== this.chat) continue;
      if (remote) notices.report('That chat was deleted in another tab.');
      history.replaceState(null, '', '#');
      this.followAddress();
    }
  };
}

export const navigation = new Navigation();
addEventListener('hashchange', navigation.followAddress);
library.subscribe(navigation.hear);
