import { coalesce } from './coalesce.js';
import { EMPTY, changed, combined, emptying, filesOf, upgraded } from './draft.js';
import { lock } from './lock.js';
import { notices } from './notices.js';
import { Observable } from './observable.js';
import { storage } from './store.js';

const TABLE = 'drafts';
const FILES = 'draft-files';
const JOURNAL = 'chatkeep-demo-draft:';
const ABANDONED_MS = 3000;

/**
 * @typedef {import('./draft.js').Draft} Draft
 * @typedef {import('./draft.js').DraftChanges} DraftChanges
 * @typedef {import('./draft.js').DraftFile} DraftFile
 */

/** The drafts of all chats, in the store and shared by all tabs. Changes merge by field. */
class Drafts extends Observable {
  /** @type {Map<string, Draft>} */
  #stored = new Map();
  /** @type {Map<string, DraftChanges>} */
  #unsaved = new Map();

  async load() {
    storage.subscribeChanges(({ detail: { tableName, fileName, remote } }) => {
      if (remote && tableName === TABLE && fileName)
        this.read(fileName.slice(0, -'.json'.length)).then(this.changed, notices.report);
    });
    await this.readAll();
    for (const [key, changes] of Object.entries(localStorage)) this.#adopt(key, changes);
    // An entry that stays for this long is from a tab that has closed.
    addEventListener(
      'storage',
      ({ key, newValue }) => key && newValue && setTimeout(() => this.#adopt(key, newValue), ABANDONED_MS),
    );
    // Nobody may be offered to stay in a tab that is being locked.
    addEventListener(
      'beforeunload',
      (event) => lock.hasPassphrase && !lock.isClosing && this.#unsaved.size > 0 && event.preventDefault(),
    );
    lock.beforeClose = this.save;
  }

  /**
   * @param {string} key
   * @param {string} changes
   */
  #adopt(key, changes) {
    if (key.startsWith(JOURNAL) && localStorage.getItem(key) === changes)
      this.update(key.slice(JOURNAL.length), upgraded(JSON.parse(changes)));
  }

  async readAll() {
    for (const key of await storage.getAllKeys(TABLE)) await this.read(key.slice(0, -'.json'.length));
  }

  /** @param {string} name */
  async read(name) {
    const stored = /** @type {Draft | null} */ (await storage.get(TABLE, `${name}.json`));
    if (stored) this.#stored.set(name, changed(upgraded(stored)));
    else this.#stored.delete(name);
  }

  get names() {
    return [...new Set([...this.#stored.keys(), ...this.#unsaved.keys()])];
  }

  /**
   * @param {string} name
   * @returns {Draft}
   */
  get(name) {
    return changed(this.#stored.get(name), this.#unsaved.get(name));
  }

  /**
   * The changes show at once, and the promise resolves when they are stored.
   * @param {string} name
   * @param {DraftChanges} changes
   */
  update(name, changes) {
    const { text, files } = changed(this.get(name), changes);
    const isBoxChanged = 'text' in changes || 'files' in changes;
    const stamp = isBoxChanged && { stamp: text || files.length > 0 ? crypto.randomUUID() : '' };
    this.#unsaved.set(name, combined(this.#unsaved.get(name), { ...changes, ...stamp }));
    this.#journal(name);
    this.changed();
    return this.save();
  }

  /** @param {string} name */
  remove(name) {
    return this.update(name, emptying(this.get(name)));
  }

  /**
   * A tab may close before the store has the last keystroke. This write cannot be cut short, but it is not encrypted,
   * so a store with a lock goes without it.
   * @param {string} name
   */
  #journal(name) {
    const changes = this.#unsaved.get(name);
    try {
      if (changes && !lock.hasPassphrase) localStorage.setItem(JOURNAL + name, JSON.stringify(changes));
      else localStorage.removeItem(JOURNAL + name);
    } catch {
      // The store still gets it.
    }
  }

  save = coalesce(async () => {
    for (const [name, changes] of [...this.#unsaved]) {
      await navigator.locks.request('chatkeep-demo-drafts', () => this.#write(name, changes)).catch(notices.report);
    }
  });

  /**
   * @param {string} name
   * @param {DraftChanges} changes
   */
  async #write(name, changes) {
    await this.read(name);
    const old = changed(this.#stored.get(name));
    const draft = changed(old, changes);
    if (JSON.stringify(draft) === JSON.stringify(EMPTY)) {
      if (this.#stored.has(name)) await storage.delete(TABLE, `${name}.json`);
      this.#stored.delete(name);
    } else {
      await storage.set(TABLE, `${name}.json`, draft);
      this.#stored.set(name, draft);
    }
    if (this.#unsaved.get(name) === changes) this.#unsaved.delete(name);
    this.#journal(name);
    const used = new Set(this.names.flatMap((other) => filesOf(this.get(other))).map(({ key }) => key));
    for (const { key } of filesOf(old)) if (!used.has(key)) await storage.delete(FILES, key);
  }

  /**
   * @param {File} file
   * @returns {Promise<DraftFile>}
   */
  async keepFile(file) {
    const key = crypto.randomUUID();
    await storage.writeFile(FILES, key, file);
    return { key, name: file.name };
  }

  /** @param {DraftFile} file */
  async readFile({ key, name }) {
    return new File([await (await storage.readFile(FILES, key)).arrayBuffer()], name);
  }
}

export const drafts = new Drafts();
