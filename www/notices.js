import { explain } from './advice.js';
import { Observable } from './observable.js';

/** @typedef {{ text: string, holds: () => boolean }} Notice It is shown only while it holds. */

/** @type {Notice} */
const NONE = { text: '', holds: () => true };

/** The one problem that belongs to no turn, and what a screen reader is told. */
class Notices extends Observable {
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
