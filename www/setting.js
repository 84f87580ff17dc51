import { notices } from './notices.js';
import { Observable } from './observable.js';
import { storage } from './store.js';

const TABLE = 'settings';

/**
 * One value in the store, which every tab follows.
 * @template Value
 */
export class Setting extends Observable {
  #key;

  /**
   * @param {string} name
   * @param {Value} initial
   */
  constructor(name, initial) {
    super();
    this.#key = `${name}.json`;
    this.value = initial;
    storage.subscribeChanges(({ detail: { tableName, fileName, remote } }) => {
      if (remote && tableName === TABLE && fileName === this.#key) this.load().catch(notices.report);
    });
  }

  async load() {
    this.value = /** @type {Value | null} */ (await storage.get(TABLE, this.#key)) ?? this.value;
    this.changed();
  }

  /** @param {Value} value */
  async save(value) {
    await storage.set(TABLE, this.#key, value);
    this.value = value;
    this.changed();
  }
}
