import { catalogue } from './catalogue.js';
import { Chat } from './chat/chat.js';
import { emptying, filesOf, holdsWork, typedIn } from './draft.js';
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

/**
 * The draft of a deleted chat, as that of a new one. The text was meant for that chat's model, so the setup goes with it.
 * @param {import('./draft.js').Draft} draft
 * @param {{ kind: 'service' | 'session', metadata: import('./store.js').ChatMetadata }} chat
 * @returns {import('./draft.js').DraftChanges}
 */
function rescuedDraft(draft, { kind, metadata }) {
  const { endpoint, model, tools, maxTokens, request, systemPrompt, recall } = { ...metadata, ...draft.setup };
  return {
    ...emptying(draft),
    text: typedIn(draft),
    files: filesOf(draft),
    requireClock: draft.requireClock,
    prompt: draft.prompt,
    kind,
    setup: { endpoint, model, tools, maxTokens, request, systemPrompt, recall },
  };
}

/**
 * @param {string} name
 * @param {boolean} isRescued
 */
function tellOfDeletion(name, isRescued) {
  notices.report(
    `That chat was deleted in another tab or on another device.${isRescued ? ' What you had not sent is still here.' : ''}`,
    () => trash.has(name) || !catalogue.find(name),
  );
}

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
    notices.during('Finding the message…', () => chat.finder.seek(this.#hitOfAddress(name)));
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

  /** @param {string} name */
  isAnswering(name) {
    return this.#open.get(name)?.busy === true;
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
    await notices.during('Forking…', async () => {
      const copy = await library.fork(name, { upTo });
      await catalogue.refresh();
      this.go(copy);
    });
    this.#isForking = false;
  }

  /**
   * Leaves a chat that another tab has put in the trash. That tab may still undo it, so what was typed moves to a new chat.
   * @param {Chat} chat
   */
  #leaveTrashed(chat) {
    const rescued = holdsWork(chat.unsent) && rescuedDraft(chat.unsent, chat);
    this.#close(chat);
    if (chat !== this.chat) return;
    history.replaceState(null, '', '#');
    this.followAddress();
    if (trash.own.has(chat.name)) return;
    if (rescued) this.chat.compose(rescued);
    tellOfDeletion(chat.name, Boolean(rescued));
  }

  leaveTrashed = () => {
    for (const chat of [...this.#open.values()])
      if (trash.has(chat.name) && this.#open.has(chat.name)) this.#leaveTrashed(chat);
  };

  /**
   * A chat that another device has deleted becomes a new one, if something was typed for it here.
   * @param {string} name
   */
  #hearDeletion(name) {
    const [chat, draft] = [this.#open.get(name), drafts.get(name)];
    const isRescued = !trash.has(name) && holdsWork(draft);
    if (chat) this.#close(chat);
    if (isRescued) drafts.update(name, rescuedDraft(draft, chat ?? catalogue.find(name) ?? { ...draft, metadata: {} }));
    else if (drafts.names.includes(name)) drafts.remove(name);
    if (chat !== this.chat) return;
    if (!isRescued) history.replaceState(null, '', '#');
    this.followAddress();
    tellOfDeletion(name, isRescued);
  }

  /** @param {import('chatkeep/library').LibraryChange} change */
  hear = ({ name, action }) => {
    for (const each of name === null ? new Set([...this.#open.keys(), ...drafts.names]) : [name]) {
      if (action === 'delete') this.#hearDeletion(each);
      else if (action === 'append' || action === 'write') this.#open.get(each)?.noteChange(action === 'write');
    }
  };
}

export const navigation = new Navigation();
addEventListener('hashchange', navigation.followAddress);
library.subscribe(navigation.hear);
drafts.subscribe(navigation.leaveTrashed);
