import { lock } from './lock.js';
import { Observable } from './observable.js';
import { Setting } from './setting.js';

/** @typedef {Record<string, string>} Secret */

/** Keys and credentials. They are in the memory of the open tabs, and stored only on request, under a passphrase. */
class Secrets extends Observable {
  /** @type {Map<string, Secret | null>} */
  #held = new Map();
  #remembered = new Setting('secrets', /** @type {Record<string, Secret>} */ ({}));
  #channel = new BroadcastChannel('chatkeep-demo-secrets');

  constructor() {
    super();
    this.#remembered.subscribe(this.changed);
    this.#channel.onmessage = ({ data: [id, secret] }) => {
      this.#held.set(id, secret);
      this.changed();
    };
  }

  load = () => this.#remembered.load();

  /** @param {string} id */
  get(id) {
    return this.#held.get(id) ?? this.#remembered.value[id];
  }

  /** @param {string} id */
  isRemembered(id) {
    return id in this.#remembered.value;
  }

  /**
   * @param {string} id
   * @param {Secret | null} secret
   */
  async set(id, secret, remember = false) {
    const kept = { ...this.#remembered.value };
    delete kept[id];
    if (secret && remember && lock.hasPassphrase) kept[id] = secret;
    if (id in kept || this.isRemembered(id)) await this.#remembered.save(kept);
    this.#held.set(id, secret);
    this.#channel.postMessage([id, secret]);
    this.changed();
  }
}

export const secrets = new Secrets();
