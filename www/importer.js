import { codeOf, explain } from './advice.js';
import { Observable } from './observable.js';
import { library } from './store.js';
import { trash } from './trash.js';

/** @param {number} count */
const chats = (count) => `${count} ${count === 1 ? 'chat' : 'chats'}`;

/** The import under way, or the outcome of the last. */
class Importer extends Observable {
  /** @type {{ file: string, loaded: number, total: number, imported: number, isWaiting: boolean } | null} */
  progress = null;
  /** @type {{ summary: string, problems: string[], locked: File[] } | null} `locked` wait for their passphrase. */
  outcome = null;
  /** @type {{ file: File, passphrase?: string }[]} */
  #queue = [];
  #abort = new AbortController();

  /**
   * @param {File[]} files Those given during an import join it.
   * @param {string} [passphrase]
   */
  async add(files, passphrase) {
    this.#queue.push(...files.map((file) => ({ file, passphrase })));
    if (this.progress || files.length === 0) return;
    const { signal } = (this.#abort = new AbortController());
    const [problems, losses, locked] = /** @type {[string[], string[], File[]]} */ ([[], [], []]);
    let [count, known] = [0, 0];
    this.outcome = null;
    for (let next; !signal.aborted && (next = this.#queue.shift());) {
      const { file, passphrase } = next;
      const progress = (this.progress = {
        file: file.name,
        loaded: 0,
        total: file.size,
        imported: 0,
        isWaiting: trash.names.length > 0,
      });
      this.changed();
      try {
        // A chat in the trash would count as here already, and then be erased.
        await trash.emptied(signal);
        progress.isWaiting = false;
        this.changed();
        const { imported, skipped, incomplete } = await library.import(file, {
          signal,
          encryption: passphrase ? { passphrase } : undefined,
          onProgress: (now) => {
            Object.assign(progress, now);
            this.changed();
          },
        });
        count += imported.length;
        for (const { title, reason, kind } of skipped) {
          if (kind === 'duplicate') known++;
          else problems.push(`Could not import “${title}”: ${reason}`);
        }
        for (const { title, lost } of incomplete) losses.push(`Not kept of “${title}”: ${lost.join('; ')}`);
      } catch (error) {
        count += progress.imported;
        const isLocked = codeOf(error) === 'APP_DATA_LOCKED';
        if (isLocked) locked.push(file);
        if (!signal.aborted)
          problems.push(`${file.name}: ${isLocked && !passphrase ? 'This backup has a passphrase.' : explain(error)}`);
      }
    }
    const summary = signal.aborted
      ? 'Import cancelled. The chats that were finished are kept.'
      : `Imported ${chats(count)}.${known > 0 ? ` ${chats(known)} ${known === 1 ? 'was' : 'were'} here already.` : ''}`;
    this.#queue = [];
    this.progress = null;
    this.outcome = { summary, problems: [...problems, ...losses], locked };
    this.changed();
  }

  cancel = () => this.#abort.abort();

  dismiss = () => {
    this.outcome = null;
    this.changed();
  };
}

export const importer = new Importer();
