import { explain } from './advice.js';
import { Observable } from './observable.js';
import { library } from './store.js';

/** The import under way, or the outcome of the last. */
class Importer extends Observable {
  /** @type {{ file: string, loaded: number, total: number, imported: number } | null} */
  progress = null;
  /** @type {{ summary: string, problems: string[] } | null} */
  outcome = null;
  /** @type {File[]} */
  #queue = [];
  #abort = new AbortController();

  /** @param {File[]} files Those given during an import join it. */
  async add(files) {
    this.#queue.push(...files);
    if (this.progress || files.length === 0) return;
    const { signal } = (this.#abort = new AbortController());
    const problems = [];
    let count = 0;
    this.outcome = null;
    for (let file; !signal.aborted && (file = this.#queue.shift()); ) {
      const progress = (this.progress = { file: file.name, loaded: 0, total: file.size, imported: 0 });
      this.changed();
      try {
        const { imported, skipped } = await library.import(file, {
          signal,
          onProgress: (now) => {
            Object.assign(progress, now);
            this.changed();
          },
        });
        count += imported.length;
        for (const { title, reason } of skipped) problems.push(`Skipped “${title}”: ${reason}`);
      } catch (error) {
        count += progress.imported;
        if (!signal.aborted) problems.push(`${file.name}: ${explain(error)}`);
      }
    }
    const summary = signal.aborted
      ? 'Import cancelled. The chats that were finished are kept.'
      : `Imported ${count} ${count === 1 ? 'chat' : 'chats'}.`;
    this.#queue = [];
    this.progress = null;
    this.outcome = { summary, problems };
    this.changed();
  }

  cancel = () => this.#abort.abort();

  dismiss = () => {
    this.outcome = null;
    this.changed();
  };
}

export const importer = new Importer();
