import { drafts } from './drafts.js';
import { notices } from './notices.js';
import { library } from './store.js';

const UNDO_MS = 10_000;

/** A deleted chat is hidden at once, and erased after a moment by whichever tab is open then, or opens next. */
class Trash {
  /** @type {Set<string>} Those that were deleted in this tab. */
  own = new Set();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  get names() {
    return drafts.names.filter((name) => this.has(name));
  }

  /** @param {string} name */
  has(name) {
    return drafts.get(name).deletedAt !== null;
  }

  /** @param {string} name */
  add(name) {
    this.own.add(name);
    return drafts.update(name, { deletedAt: Date.now() });
  }

  /** @param {string} name */
  undo(name) {
    this.own.delete(name);
    return drafts.update(name, { deletedAt: null });
  }

  /** @param {string} name */
  async erase(name) {
    try {
      await library.delete(name);
      await drafts.remove(name);
    } catch (error) {
      notices.report(error);
      await this.undo(name);
    }
  }

  /**
   * Resolves when every deletion is final or undone.
   * @param {AbortSignal} signal
   */
  async emptied(signal) {
    let unsubscribe = () => {};
    await new Promise((resolve) => {
      const check = () => (signal.aborted || this.names.length === 0) && resolve(undefined);
      unsubscribe = drafts.subscribe(check);
      signal.addEventListener('abort', check);
      check();
    });
    unsubscribe();
    signal.throwIfAborted();
  }

  schedule = () => {
    clearTimeout(this.#timer);
    const [next] = this.names
      .map((name) => ({ name, at: Number(drafts.get(name).deletedAt) + UNDO_MS }))
      .sort((a, b) => a.at - b.at);
    if (next) this.#timer = setTimeout(() => this.erase(next.name), next.at - Date.now());
  };
}

export const trash = new Trash();
drafts.subscribe(trash.schedule);
trash.schedule();
