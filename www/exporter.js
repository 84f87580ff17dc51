import { titleOf } from './catalogue.js';
import { download } from './download.js';
import { lock } from './lock.js';
import { notices } from './notices.js';
import { Observable } from './observable.js';
import { library } from './store.js';
import { trash } from './trash.js';

/** The export under way. */
class Exporter extends Observable {
  /** @type {{ loaded: number, total: number } | null} In chats. */
  progress = null;
  #abort = new AbortController();

  /**
   * @param {'backup' | 'markdown'} format
   * @param {{ name: string, title: string }} [chat] By default all.
   */
  async start(format, chat) {
    if (this.progress) return notices.report('Wait for the export that is under way, or cancel it.');
    const { signal } = (this.#abort = new AbortController());
    /** @param {Exporter['progress']} progress */
    const onProgress = (progress) => {
      this.progress = progress;
      this.changed();
    };
    onProgress({ loaded: 0, total: 0 });
    try {
      const names = (chat ? [chat] : await library.list()).map(({ name }) => name).filter((name) => !trash.has(name));
      const stem = (chat && titleOf(chat).slice(0, 60)) || `chatkeep-${new Date().toISOString().slice(0, 10)}`;
      const backupEnding = lock.hasPassphrase ? 'chatkeep' : 'zip';
      // A store whose lock was removed is still encrypted, but no passphrase would open its backups.
      const plain = format === 'backup' && !lock.hasPassphrase && { encryption: null };
      download(
        await library.export({ format, names, onProgress, signal, ...plain }),
        `${stem}.${format === 'backup' ? backupEnding : 'md'}`,
      );
    } catch (error) {
      if (!signal.aborted) notices.report(error);
    }
    onProgress(null);
  }

  cancel = () => this.#abort.abort();
}

export const exporter = new Exporter();
