/** State that views follow. */
export class Observable {
  /** @type {Set<() => void>} */
  #listeners = new Set();

  /** @param {() => void} listener */
  subscribe(listener) {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  changed = () => this.#listeners.forEach((listener) => listener());
}
