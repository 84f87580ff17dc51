import { explain } from './advice.js';
import { Observable } from './observable.js';

/** The one problem that belongs to no turn, and what a screen reader is told. */
class Notices extends Observable {
  problem = '';
  spoken = '';

  /** @param {unknown} error */
  report = (error) => {
    this.problem = explain(error);
    this.changed();
  };

  dismiss = () => void (this.problem && this.report(''));

  /** @param {string} text */
  announce(text) {
    this.spoken = text;
    this.changed();
  }
}

export const notices = new Notices();
