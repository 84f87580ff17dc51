import { DBOPFS } from 'chatkeep';
import { codeOf } from './advice.js';

const STORE = /** @type {const} */ ({ applicationId: 'chatkeep-demo', backend: 'auto' });

/** Each tab that has the store open shares this Web Lock. */
const OPEN = 'chatkeep-demo-open';
/** No tab opens the store while another holds this Web Lock. */
const ALONE = 'chatkeep-demo-alone';
/** How long a tab that is being closed may take to store what was typed. */
const LAST_WRITE_MS = 5000;

/** @param {import('chatkeep').Encryption | null} encryption */
const openWith = (encryption) => new DBOPFS({ ...STORE, encryption }).readyPromise;

/** An encrypted store cannot be made plain, so one whose lock was removed has this key, which everybody knows. */
async function knownKey() {
  return { key: await crypto.subtle.importKey('raw', new Uint8Array(32), 'AES-GCM', false, ['encrypt', 'decrypt']) };
}

/** Opens the store, with its passphrase if it has one. The passphrase is never kept. */
class Lock {
  /** @type {DBOPFS | undefined} */
  storage;
  hasPassphrase = false;
  isClosing = false;
  /** Whether another tab had the store open when this one opened it. */
  foundOtherTab = false;
  /** @type {() => Promise<void>} */
  beforeClose = async () => {};
  #isEncrypted = false;
  #leave = () => {};
  #channel = new BroadcastChannel('chatkeep-demo-lock');

  constructor() {
    this.#channel.onmessage = () => this.#closeHere();
  }

  /** @param {string} [passphrase] */
  async open(passphrase) {
    if (!isSecureContext) throw new Error('This page can store chats only if it is opened by HTTPS or on localhost.');
    await navigator.locks.request(ALONE, { mode: 'shared' }, async () => {
      this.hasPassphrase = this.#isEncrypted = Boolean(passphrase);
      this.storage = await openWith(passphrase ? { passphrase } : null).catch(async (error) => {
        if (passphrase || codeOf(error) !== 'APP_DATA_LOCKED') throw error;
        this.#isEncrypted = true;
        return openWith(await knownKey());
      });
      const { held = [] } = await navigator.locks.query();
      this.foundOtherTab = held.some(({ name }) => name === OPEN);
      this.#stay();
    });
  }

  #stay() {
    const left = new Promise((resolve) => (this.#leave = () => resolve(undefined)));
    navigator.locks.request(OPEN, { mode: 'shared' }, () => left);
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

  /**
   * Changes the whole store once the other tabs have stored what was typed in them and closed. Then all tabs start again.
   * @param {() => Promise<unknown>} change
   */
  async #changeAlone(change) {
    await navigator.locks.request(ALONE, async () => {
      this.#channel.postMessage('close');
      this.#leave();
      // A tab that the browser has frozen never answers, and writes nothing either.
      await navigator.locks.request(OPEN, { signal: AbortSignal.timeout(2 * LAST_WRITE_MS) }, () => {}).catch(() => {});
      await this.beforeClose();
      await change().catch((error) => {
        if (this.storage) this.#stay();
        throw error;
      });
    });
    this.close();
  }

  /** @param {string} passphrase */
  set(passphrase) {
    return this.#changeAlone(async () =>
      this.#isEncrypted ? this.storage?.changeKey({ passphrase }) : openWith({ passphrase }),
    );
  }

  /**
   * @param {string} current
   * @param {string} passphrase
   */
  async change(current, passphrase) {
    await (await openWith({ passphrase: current })).changeKey({ passphrase });
  }

  /**
   * @param {string} current
   * @param {() => Promise<void>} forgetSecrets Runs first, since anybody can read the store afterwards.
   */
  async remove(current, forgetSecrets) {
    const storage = await openWith({ passphrase: current });
    await this.#changeAlone(async () => {
      await forgetSecrets();
      await storage.changeKey(await knownKey());
    });
  }

  /** @param {() => Promise<void>} [check] Runs when no other tab can write any more. If it throws, nothing is erased. */
  eraseAll(check) {
    return this.#changeAlone(async () => {
      await check?.();
      await DBOPFS.erase(STORE);
    });
  }
}

export const lock = new Lock();
