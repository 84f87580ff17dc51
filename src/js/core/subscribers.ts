/** The listeners of one session or service, and its last error. Both may refer back to it, so wasm holds neither. */
export class Subscribers {
  readonly #listeners = new Set<{ listener: () => void }>();
  #error: unknown;
  #failed?: { fromCore: object; withError: object };

  readonly subscribe = (listener: () => void): (() => void) => {
    if (typeof listener !== 'function') throw new TypeError('the listener must be a function');
    const entry = { listener };
    this.#listeners.add(entry);
    return () => void this.#listeners.delete(entry);
  };

  /** For wasm to hold. It is weak, since a listener may refer to the owner of that wasm object. */
  static notifier(subscribers: WeakRef<Subscribers>): (...error: unknown[]) => void {
    return (...error) => {
      const alive = subscribers.deref();
      if (!alive) return;
      if (error.length > 0) alive.#error = error[0];
      alive.#notify();
    };
  }

  /** Completes a snapshot from wasm, which only says whether there is an error. */
  withError<Snapshot extends { error: unknown }>(fromCore: Snapshot): Snapshot {
    if (fromCore.error === null) return fromCore;
    if (this.#failed?.fromCore !== fromCore)
      this.#failed = { fromCore, withError: { ...fromCore, error: this.#error } };
    return this.#failed.withError as Snapshot;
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
