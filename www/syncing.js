import { coalesce } from './coalesce.js';
import { codeOf, explain } from './advice.js';
import { Observable } from './observable.js';
import { secrets } from './secrets.js';
import { Setting } from './setting.js';
import { storage } from './store.js';

/**
 * @typedef {{ endpoint: string, bucket: string, region: string, prefix: string }} Bucket
 * @typedef {{ accessKeyId: string, secretAccessKey: string, passphrase: string }} Credentials
 */

const SECRET = 'sync';
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'short' });

/** Sync with the user's bucket. Its code is loaded only if there is one. */
class Syncing extends Observable {
  #bucket = new Setting('sync', /** @type {{ bucket: Bucket | null }} */ ({ bucket: null }));
  /** @type {Awaited<ReturnType<typeof import('chatkeep/sync').startSync>> | undefined} */
  #sync;
  /** The settings that it runs with. */
  #started = '';
  /** @type {unknown} Why it could not start. */
  #failure;
  /** The user has agreed to send the chats to this bucket, for the next start. */
  #moves = false;

  load = () => this.#bucket.load();

  get bucket() {
    return this.#bucket.value.bucket;
  }

  /** Only those that were given for this bucket's host. */
  get credentials() {
    const secret = secrets.get(SECRET);
    return secret && secret.endpoint === this.bucket?.endpoint ? /** @type {Credentials} */ (secret) : undefined;
  }

  get isRemembered() {
    return secrets.isRemembered(SECRET);
  }

  get problem() {
    const error = this.#failure ?? this.#sync?.getSnapshot().error;
    if (codeOf(error) === 'APP_DATA_LOCKED') return 'This bucket has another sync passphrase.';
    if (this.mustMove)
      return 'Your chats have synced with another bucket, or this one was emptied. Nothing has been sent.';
    return error ? explain(error) : '';
  }

  get mustMove() {
    return codeOf(this.#sync?.getSnapshot().error) === 'SYNC_OTHER_REMOTE';
  }

  get status() {
    if (!this.bucket) return 'Sync is off';
    if (!this.credentials) return 'Sync needs its credentials';
    const { status, progress, lastSuccess } = this.#sync?.getSnapshot() ?? {};
    if (status === 'offline') return 'Sync cannot reach the bucket';
    if (status === 'error' || this.#failure) return 'Sync has failed';
    if (status === 'syncing' && progress?.total) return `Syncing ${progress.done} of ${progress.total}…`;
    return lastSuccess ? `Synced at ${CLOCK.format(lastSuccess)}` : 'Syncing…';
  }

  follow() {
    for (const source of [this.#bucket, secrets]) source.subscribe(this.#restart);
    this.#restart();
  }

  #restart = coalesce(async () => {
    const { bucket, credentials } = this;
    const [wanted, move] = [JSON.stringify([bucket, credentials]), this.#moves];
    if (wanted === this.#started && !move) return;
    [this.#started, this.#moves] = [wanted, false];
    await this.#sync?.stop({ leave: !bucket });
    this.#sync = this.#failure = undefined;
    try {
      if (bucket && credentials) {
        const { s3, startSync } = await import('chatkeep/sync');
        const { accessKeyId, secretAccessKey, passphrase } = credentials;
        const remote = s3({
          ...bucket,
          prefix: bucket.prefix || undefined,
          region: bucket.region || undefined,
          credentials: { accessKeyId, secretAccessKey },
        });
        this.#sync = await startSync({ storage, remote, encryption: { passphrase }, move });
        this.#sync.subscribe(this.changed);
      }
    } catch (error) {
      this.#failure = error;
    }
    this.changed();
  });

  /**
   * @param {Bucket} bucket
   * @param {Credentials} credentials
   * @param {boolean} remember
   */
  async turnOn(bucket, credentials, remember) {
    await secrets.set(SECRET, null);
    await this.#bucket.save({ bucket });
    await secrets.set(SECRET, { ...credentials, endpoint: bucket.endpoint }, remember);
  }

  move = () => {
    this.#moves = true;
    this.#restart();
  };

  async turnOff() {
    await this.#bucket.save({ bucket: null });
    await secrets.set(SECRET, null);
  }

  /** A failure shows in the status. */
  now = () => this.#sync?.now().catch(this.changed);
}

export const syncing = new Syncing();
