import { catalogue } from './catalogue.js';
import { Chat } from './chat/chat.js';
import { drafts } from './drafts.js';
import { notices } from './notices.js';
import { Observable } from './observable.js';
import { library } from './store.js';
import { trash } from './trash.js';

/**
 * @param {string} name
 * @param {string} [message] The id of one to show.
 */
export const linkTo = (name, message) => `#${new URLSearchParams({ chat: name, ...(message && { message }) })}`;

const newName = () => `${crypto.randomUUID()}.jsonl`;
const address = () => new URLSearchParams(location.hash.slice(1));

/** Which chat is in view. The address names it, so reloads, links and the back button work. */
class Navigation extends Observable {
  /** @type {Map<string, Chat>} */
  #open = new Map();
  /** @type {Map<string, string[]>} What to mark at each address. The browser's history must not hold a chat's words. */
  #words = new Map();
  #isForking = false;
  chat = this.#chatOfAddress();

  #chatOfAddress() {
    const named = address().get('chat');
    const name = named && !trash.has(named) ? named : newName();
    // Even a new chat is named, so that what was typed in it outlives a reload.
    if (name !== named) history.replaceState(null, '', linkTo(name));
    // A chat that is answering goes on out of view.
    for (const [other, chat] of this.#open) if (other !== name && !chat.busy) this.#close(chat);
    const chat = this.#open.get(name) ?? new Chat(name);
    this.#open.set(name, chat);
    chat.finder.seek(this.#hitOfAddress(name)).catch(notices.report);
    // Only an entry that was made by a click is without a state.
    history.replaceState('visited', '');
    return chat;
  }

  /**
   * @param {string} name
   * @returns {import('./chat/finder.js').Sought | null}
   */
  #hitOfAddress(name) {
    const [id, link] = [address().get('message'), location.hash];
    const onLeave = () => location.hash === link && history.replaceState(history.state, '', linkTo(name));
    return id === null ? null : { id, words: this.#words.get(link), isRevisit: history.state !== null, onLeave };
  }

  /** @param {Chat} chat */
  #close(chat) {
    chat.close();
    this.#open.delete(chat.name);
  }

  followAddress = () => {
    notices.dismiss();
    this.chat = this.#chatOfAddress();
    this.changed();
  };

  /**
   * @param {string} [name] By default a new chat.
   * @param {{ id: string, words: string[] }} [hit]
   */
  go(name = newName(), hit) {
    const link = linkTo(name, hit?.id);
    if (hit) this.#words.set(link, hit.words);
    if (link !== location.hash) history.pushState(null, '', link);
    else history.replaceState(null, '');
    this.followAddress();
  }

  /**
   * @param {string} name
   * @param {string} [upTo]
   */
  async fork(name, upTo) {
    // A long chat takes a while, in which its button may be pressed again.
    if (this.#isForking) return;
    this.#isForking = true;
    try {
      const copy = await library.fork(name, { upTo });
      await catalogue.refresh();
      this.go(copy);
    } finally {
      this.#isForking = false;
    }
  }

  /** @param {Chat} chat */
  #leaveDeleted(chat) {
    const { text, files, requireClock, prompt, question, edits } = chat.unsent;
    const { endpoint, model, systemPrompt } = chat.metadata;
    this.#close(chat);
    if (chat !== this.chat) return;
    history.replaceState(null, '', '#');
    this.followAddress();
    if (trash.own.has(chat.name)) return;
    // Whoever is typing here did not ask for that.
    const typed = [question?.text, ...Object.values(edits).map((edit) => edit.text), text].filter(Boolean).join('\n\n');
    const picked = [...(question?.files ?? []), ...files];
    const isRescued = typed !== '' || picked.length > 0 || prompt !== null;
    // It was meant for that chat's endpoint, so the setup goes with it.
    if (isRescued)
      this.chat.compose({
        text: typed,
        files: picked,
        requireClock,
        prompt,
        kind: chat.kind,
        setup: { endpoint, model, systemPrompt },
      });
    const isStillDeleted = () => trash.has(chat.name) || !catalogue.find(chat.name);
    notices.report(
      `That chat was deleted in another tab or on another device.${isRescued ? ' What you had not sent is still here.' : ''}`,
      isStillDeleted,
    );
  }

  leaveTrashed = () => {
    for (const chat of [...this.#open.values()])
      if (trash.has(chat.name) && this.#open.has(chat.name)) this.#leaveDeleted(chat);
  };

  /** @param {import('chatkeep/library').LibraryChange} change */
  hear = ({ name, action }) => {
    for (const chat of [...this.#open.values()]) {
      if ((name !== null && name !== chat.name) || action === 'title' || action === 'status') continue;
      if (action === 'delete') this.#leaveDeleted(chat);
      else chat.noteChange(action === 'write');
    }
    if (action === 'delete') for (const gone of name === null ? drafts.names : [name]) drafts.remove(gone);
  };
}

export const navigation = new Navigation();
addEventListener('hashchange', navigation.followAddress);
library.subscribe(navigation.hear);
drafts.subscribe(navigation.leaveTrashed);
