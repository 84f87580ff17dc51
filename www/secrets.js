import { lock } from './lock.js';
import { Observable } from './observable.js';
import { Setting } from './setting.js';

/** @typedef {Record<string, string>} Secret */

/** How long a new tab waits for the others to tell it their secrets. A later answer still counts. */
const ANSWER_MS = 1000;

/** Keys and credentials. They are in the memory of the open tabs, and stored only on request, under a passphrase. */
class Secrets extends Observable {
  /** @type {Map<string, Secret | null>} */
  #held = new Map();
  #remembered = new Setting('secrets', /** @type {Record<string, Secret>} */ ({}));
  #channel = new BroadcastChannel('chatkeep-demo-secrets');

  constructor() {
    super();
    this.#remembered.subscribe(this.changed);
    this.#channel.addEventListener('message', ({ data }) => this.#hear(data));
  }

  /** @param {'ask' | { secrets: [string, Secret | null][], isNews: boolean }} message */
  #hear(message) {
    if (message === 'ask') return this.#channel.postMessage({ secrets: [...this.#held], isNews: false });
    for (const [id, secret] of message.secrets) if (message.isNews || !this.#held.has(id)) this.#held.set(id, secret);
    this.changed();
  }

  async load() {
    const answered = new Promise((resolve) => {
      this.#channel.addEventListener('message', ({ data }) => data !== 'ask' && resolve(undefined));
      setTimeout(resolve, lock.foundOtherTab ? ANSWER_MS : 0);
    });
    this.#channel.postMessage('ask');
    await Promise.all([this.#remembered.load(), answered]);
  }

  forgetRemembered = () => this.#remembered.save({});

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
    this.#channel.postMessage({ secrets: [[id, secret]], isNews: true });
    this.changed();
  }
}

export const secrets = new Secrets();
