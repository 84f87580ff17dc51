import { coalesce } from './coalesce.js';
import { lock } from './lock.js';
import { notices } from './notices.js';
import { Observable } from './observable.js';
import { storage } from './store.js';

/**
 * @typedef {{ key: string, name: string }} DraftFile
 * @typedef {{ text: string, files: DraftFile[], requireClock: boolean, sentAt: number }} Question
 * @typedef {{ text: string, removed: number[] }} Edit `removed` has the places of attachments.
 *
 * @typedef {object} Draft All that this browser knows of a chat and that is not in the chat.
 * @property {string} text
 * @property {DraftFile[]} files
 * @property {boolean} requireClock
 * @property {'service' | 'session'} kind Until the chat exists.
 * @property {import('./store.js').Setup | null} setup Likewise.
 * @property {string | null} prompt A system prompt that was typed and not saved.
 * @property {Record<string, Edit>} edits By the message's id.
 * @property {Question | null} question Sent, and not in the chat yet.
 * @property {boolean} isInTurn It stays true if the tab closes first.
 * @property {{ text: string, after: string | null } | null} problem Why the turn after that message failed.
 * @property {number | null} deletedAt While the deletion can be undone.
 */

/** @type {Readonly<Draft>} */
const EMPTY = {
  text: '',
  files: [],
  requireClock: false,
  kind: 'service',
  setup: null,
  prompt: null,
  edits: {},
  question: null,
  isInTurn: false,
  problem: null,
  deletedAt: null,
};
const TABLE = 'drafts';
const FILES = 'draft-files';
const JOURNAL = 'chatkeep-demo-draft:';
const ABANDONED_MS = 3000;

/** @param {Draft} draft */
const filesOf = (draft) => [...draft.files, ...(draft.question?.files ?? [])];

/** The drafts of all chats, in the store and shared by all tabs. Changes merge by field. */
class Drafts extends Observable {
  /** @type {Map<string, Draft>} */
  #stored = new Map();
  /** @type {Map<string, Partial<Draft>>} */
  #unsaved = new Map();

  async load() {
    storage.subscribeChanges(({ detail: { tableName, fileName, remote } }) => {
      if (remote && tableName === TABLE && fileName)
        this.#read(fileName.slice(0, -'.json'.length)).then(this.changed, notices.report);
    });
    for (const key of await storage.getAllKeys(TABLE)) await this.#read(key.slice(0, -'.json'.length));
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
      this.update(key.slice(JOURNAL.length), JSON.parse(changes));
  }

  /** @param {string} name */
  async #read(name) {
    const stored = /** @type {Draft | null} */ (await storage.get(TABLE, `${name}.json`));
    if (stored) this.#stored.set(name, stored);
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
    return { ...EMPTY, ...this.#stored.get(name), ...this.#unsaved.get(name) };
  }

  /**
   * It shows at once, and resolves when it is stored.
   * @param {string} name
   * @param {Partial<Draft>} changes
   */
  update(name, changes) {
    this.#unsaved.set(name, { ...this.#unsaved.get(name), ...changes });
    this.#journal(name);
    this.changed();
    return this.save();
  }

  /** @param {string} name */
  remove(name) {
    return this.update(name, EMPTY);
  }

  /**
   * A tab may close before the store has the last keystroke. This write cannot be cut short, but it is not encrypted.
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
   * @param {Partial<Draft>} changes
   */
  async #write(name, changes) {
    await this.#read(name);
    const old = { ...EMPTY, ...this.#stored.get(name) };
    const draft = { ...old, ...changes };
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
