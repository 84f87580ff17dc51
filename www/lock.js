import { DBOPFS } from 'chatkeep';

const STORE = /** @type {const} */ ({ applicationId: 'chatkeep-demo', backend: 'auto' });

/** How long a tab that is being locked may take to store what was typed. */
const LAST_WRITE_MS = 5000;

/** Opens the store, with its passphrase if it has one. The key is only ever in a tab's memory. */
class Lock {
  /** @type {DBOPFS | undefined} */
  storage;
  hasPassphrase = false;
  isClosing = false;
  /** @type {() => Promise<void>} */
  beforeClose = async () => {};
  #channel = new BroadcastChannel('chatkeep-demo-lock');

  constructor() {
    this.#channel.onmessage = () => this.#closeHere();
  }

  /** @param {string} [passphrase] */
  async open(passphrase) {
    this.storage = await new DBOPFS({ ...STORE, encryption: passphrase ? { passphrase } : null }).readyPromise;
    this.hasPassphrase = Boolean(passphrase);
  }

  /** Closes the store in every tab. */
  close() {
    this.#channel.postMessage('close');
    this.#closeHere();
  }

  /** A reload is what drops the key, and all that was read with it. Until then the page shows and takes nothing. */
  #closeHere() {
    this.isClosing = document.body.hidden = document.body.inert = true;
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    const late = new Promise((resolve) => setTimeout(resolve, LAST_WRITE_MS));
    Promise.race([this.beforeClose(), late]).finally(() => location.reload());
  }

  /** @param {string} passphrase */
  async setPassphrase(passphrase) {
    if (this.hasPassphrase) return this.storage?.changeKey({ passphrase });
    await this.open(passphrase);
    this.close();
  }

  async eraseAll() {
    await DBOPFS.erase(STORE);
    this.close();
  }
}

export const lock = new Lock();
