/** The listeners of one session or service. */
export class Subscribers {
  readonly #listeners = new Set<{ listener: () => void }>();

  readonly subscribe = (listener: () => void): (() => void) => {
    if (typeof listener !== 'function') throw new TypeError('the listener must be a function');
    const entry = { listener };
    this.#listeners.add(entry);
    return () => void this.#listeners.delete(entry);
  };

  /** For wasm to hold. It is weak, since a listener may refer to the owner of that wasm object. */
  static notifier(subscribers: WeakRef<Subscribers>): () => void {
    return () => {
      const alive = subscribers.deref();
      if (alive) alive.#notify();
    };
  }

  #notify(): void {
    for (const entry of [...this.#listeners]) {
      try {
        if (this.#listeners.has(entry)) entry.listener();
      } catch (error) {
        console.error(error);
      }
    }
  }
}
