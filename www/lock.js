import { DBOPFS } from 'chatkeep';

const STORE = /** @type {const} */ ({ applicationId: 'chatkeep-demo', backend: 'auto' });

const channel = new BroadcastChannel('chatkeep-demo-lock');
channel.onmessage = () => location.reload();

/** Opens the store, with its passphrase if it has one. The key is only ever in a tab's memory. */
class Lock {
  /** @type {DBOPFS | undefined} */
  storage;
  hasPassphrase = false;

  /** @param {string} [passphrase] */
  async open(passphrase) {
    this.storage = await new DBOPFS({ ...STORE, encryption: passphrase ? { passphrase } : null }).readyPromise;
    this.hasPassphrase = Boolean(passphrase);
  }

  /** A reload is what drops the key, and all that was read with it, from every tab. */
  close() {
    channel.postMessage('close');
    location.reload();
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
