import { codeOf, explain } from './advice.js';
import { coalesce } from './coalesce.js';
import { ENDPOINTS } from './model/endpoints.js';
import { Observable } from './observable.js';
import { secrets } from './secrets.js';
import { Setting } from './setting.js';
import { storage } from './store.js';

/**
 * @typedef {{ endpoint: string, bucket: string, region: string, prefix: string }} Bucket
 * @typedef {{ accessKeyId: string, secretAccessKey: string }} Keys
 * @typedef {Keys & { passphrase: string }} Credentials
 */

const SECRET = 'sync';
/** The first device to sync writes this object, which holds the wrapped key. */
const KEY_OBJECT = 'key';
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'short' });

/**
 * @param {Bucket} bucket
 * @param {Keys} keys
 */
async function remoteOf(bucket, { accessKeyId, secretAccessKey }) {
  const { s3 } = await import('chatkeep/sync');
  return s3({ ...bucket, region: bucket.region || undefined, credentials: { accessKeyId, secretAccessKey } });
}

/** @param {Omit<import('chatkeep/sync').SyncOptions, 'storage' | 'tables'>} options */
async function start(options) {
  const { startSync } = await import('chatkeep/sync');
  return startSync({ ...options, storage, tables: [ENDPOINTS] });
}

/** Sync with the user's bucket. Its code is loaded only if there is one. */
class Syncing extends Observable {
  #bucket = new Setting('sync', /** @type {{ bucket: Bucket | null }} */ ({ bucket: null }));
  /** @type {import('chatkeep/sync').Sync | undefined} */
  #sync;
  /** The settings that sync runs with, as JSON. */
  #started = '';
  /** @type {unknown} Why sync could not start. */
  #failure;
  /** The user has agreed to send the chats to this bucket, for the next start. */
  #moves = false;
  /** @type {string | undefined} A new recovery key, until the user has kept it. The old one is void by then. */
  recoveryKey;

  load = () => this.#bucket.load();

  get bucket() {
    return this.#bucket.value.bucket;
  }

  /** The credentials count only if they were given for this bucket's host. */
  get credentials() {
    const secret = secrets.get(SECRET);
    return secret && secret.endpoint === this.bucket?.endpoint ? /** @type {Credentials} */ (secret) : undefined;
  }

  get isRemembered() {
    return secrets.isRemembered(SECRET);
  }

  get #error() {
    return this.#failure ?? this.#sync?.getSnapshot().error;
  }

  get problem() {
    if (codeOf(this.#error) === 'APP_DATA_LOCKED')
      return 'This bucket has another sync passphrase. Enter that one, or use your recovery key.';
    return this.#error && this.heldUp.length === 0 ? explain(this.#error) : '';
  }

  /** The chats and endpoints that cannot sync, while the others can. */
  get heldUp() {
    return this.#sync?.getSnapshot().problems ?? [];
  }

  get mustMove() {
    return codeOf(this.#error) === 'SYNC_OTHER_REMOTE';
  }

  /** Whether the credentials have opened the bucket. */
  get isConnected() {
    return Boolean(this.#sync?.getSnapshot().lastSuccess || this.heldUp.length > 0) && !this.problem;
  }

  get status() {
    if (!this.bucket) return 'Sync is off';
    if (!this.credentials) return 'Sync needs its credentials';
    const { status, progress, lastSuccess, unsent = 0 } = this.#sync?.getSnapshot() ?? {};
    const left = unsent > 0 ? `, ${unsent} unsent` : '';
    if (status === 'offline') return `Sync is offline${left}`;
    if (this.heldUp.length > 0) return `Sync has ${this.heldUp.length} held up`;
    if (this.#error) return `Sync has failed${left}`;
    if (status === 'syncing' && progress?.total) return `Syncing ${progress.done} of ${progress.total}…`;
    return lastSuccess ? `Synced at ${CLOCK.format(lastSuccess)}${left}` : 'Syncing…';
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
    await this.#sync?.stop();
    this.#sync = this.#failure = undefined;
    try {
      if (bucket && credentials) {
        const remote = await remoteOf(bucket, credentials);
        this.#sync = await start({ remote, encryption: { passphrase: credentials.passphrase }, move });
        this.#sync.subscribe(this.changed);
      }
    } catch (error) {
      this.#failure = error;
    }
    this.changed();
  });

  get #running() {
    if (!this.#sync) throw new Error('Enter the sync credentials first.');
    return this.#sync;
  }

  /**
   * Whether no device has synced to this folder yet.
   * @param {Bucket} bucket
   * @param {Keys} keys
   */
  async isUnused(bucket, keys) {
    try {
      return (await (await remoteOf(bucket, keys)).get(KEY_OBJECT)) === null;
    } catch (error) {
      // The credentials for the bucket in use can be entered offline too.
      if (codeOf(error) === 'SYNC_UNREACHABLE' && JSON.stringify(bucket) === JSON.stringify(this.bucket)) return false;
      throw error;
    }
  }

  /**
   * @param {Bucket} bucket
   * @param {Credentials} credentials
   * @param {boolean} remember
   */
  async turnOn(bucket, credentials, remember) {
    await secrets.set(SECRET, null);
    await this.#bucket.save({ bucket });
    await secrets.set(SECRET, { ...credentials, endpoint: bucket.endpoint }, remember);
    await this.#restart();
  }

  /**
   * Opens the bucket with a recovery key, and gives it the passphrase of `credentials`.
   * @param {Bucket} bucket
   * @param {Credentials} credentials
   * @param {boolean} remember
   * @param {string} recoveryKey
   */
  async recover(bucket, credentials, remember, recoveryKey) {
    const sync = await start({ remote: await remoteOf(bucket, credentials), encryption: { recoveryKey } });
    try {
      this.showRecoveryKey(await sync.changeKey({ passphrase: credentials.passphrase }));
      await sync.stop({ signal: AbortSignal.abort() });
      await this.turnOn(bucket, credentials, remember);
    } catch (error) {
      await sync.stop({ signal: AbortSignal.abort() });
      if (codeOf(error) !== 'APP_DATA_LOCKED') throw error;
      throw new Error('That recovery key does not open this bucket. Only the newest one does.', { cause: error });
    }
  }

  /** @param {string | undefined} key */
  showRecoveryKey(key) {
    this.recoveryKey = key;
    this.changed();
  }

  async createRecoveryKey() {
    this.showRecoveryKey(await this.#running.createRecoveryKey());
  }

  /** @param {string} passphrase */
  async changePassphrase(passphrase) {
    const { credentials, isRemembered } = this;
    this.showRecoveryKey(await this.#running.changeKey({ passphrase }));
    await secrets.set(SECRET, { ...credentials, passphrase }, isRemembered);
  }

  async move() {
    this.#moves = true;
    await this.#restart();
  }

  async turnOff() {
    await this.#bucket.save({ bucket: null });
    await secrets.set(SECRET, null);
    await this.#restart();
    await (await import('chatkeep/sync')).leaveSync({ storage });
  }

  /** Makes one exchange. Its failure shows in the status. */
  now = () => this.#running.now().catch(this.changed);

  /** Ends sync in this tab if the bucket has everything. Otherwise it throws, and sync goes on. */
  async finish() {
    await this.now();
    const { problem, heldUp } = this;
    if (problem || heldUp.length > 0) throw new Error(problem || 'Some chats are held up. Mend those first.');
    const { unsent } = await this.#running.stop();
    if (unsent === 0) return;
    this.#started = '';
    await this.#restart();
    throw new Error('Some changes have not reached the bucket. Try again.');
  }
}

export const syncing = new Syncing();
