import { explain } from './advice.js';
import { Observable } from './observable.js';

/** @typedef {{ text: string, holds: () => boolean }} Notice It is shown only while it holds. */

/** @type {Notice} */
const NONE = { text: '', holds: () => true };

/** A quicker action shows its result before a sign of work would be read. */
const QUICK_MS = 300;

/** The one problem that belongs to no turn, the slow actions under way, and what a screen reader is told. */
class Notices extends Observable {
  /** @type {Set<{ text: string }>} */
  work = new Set();
  #problem = NONE;
  #spoken = NONE;

  get problem() {
    return this.#problem.holds() ? this.#problem.text : '';
  }

  get spoken() {
    // If it came back, it would be read out again.
    if (!this.#spoken.holds()) this.#spoken = NONE;
    return this.#spoken.text;
  }

  /**
   * @param {unknown} error
   * @param {Notice['holds']} holds
   */
  report = (error, holds = NONE.holds) => {
    this.#problem = { text: explain(error), holds };
    this.changed();
  };

  /**
   * Runs an action that has no place of its own to show that it is working, or why it failed.
   * @param {string} text Shown while it works.
   * @param {() => unknown} action
   */
  async during(text, action) {
    const sign = { text };
    const timer = setTimeout(() => (this.work.add(sign), this.changed()), QUICK_MS);
    try {
      await action();
    } catch (error) {
      this.report(error);
    }
    clearTimeout(timer);
    if (this.work.delete(sign)) this.changed();
  }

  dismiss = () => void (this.#problem.text && this.report(''));

  /**
   * @param {string} text
   * @param {Notice['holds']} holds
   */
  announce(text, holds = NONE.holds) {
    this.#spoken = { text, holds };
    this.changed();
  }
}

export const notices = new Notices();
