import { coalesce } from '../coalesce.js';
import { notices } from '../notices.js';
import { Observable } from '../observable.js';
import { secrets } from '../secrets.js';
import { storage } from '../store.js';
import { originOf, withSecret, withoutSecret } from './endpoint.js';
import { usualName } from './presets.js';

/** @typedef {import('./endpoint.js').Endpoint} Endpoint */

/** This table syncs. Each endpoint is a value of its own, so that two devices can each add one. */
export const ENDPOINTS = 'endpoints';

/** The saved endpoints. Their secrets are kept apart, and never leave this device. */
class Endpoints extends Observable {
  /** @type {Endpoint[]} */
  #stored = [];

  constructor() {
    super();
    secrets.subscribe(this.changed);
    storage.subscribeChanges(({ detail }) => detail.tableName === ENDPOINTS && this.load().catch(notices.report));
  }

  load = coalesce(async () => {
    const values = /** @type {(Endpoint | null)[]} */ (Object.values(await storage.getAll(ENDPOINTS)));
    this.#stored = values.filter((value) => value !== null).sort((a, b) => a.name.localeCompare(b.name));
    this.changed();
  });

  get all() {
    return this.#stored.map((endpoint) => withSecret(endpoint, this.#secretOf(endpoint)));
  }

  /** @param {string | null | undefined} id */
  find(id) {
    const endpoint = this.#stored.find((stored) => stored.id === id);
    return endpoint && withSecret(endpoint, this.#secretOf(endpoint));
  }

  /**
   * Two devices may each have saved the same server under the same name, and then one key serves both entries.
   * @param {Endpoint} endpoint
   */
  #secretOf({ id, name, baseURL, lacksSecret }) {
    const twins = this.#stored.filter((other) => lacksSecret && other.name === name && other.baseURL === baseURL);
    return secrets.get(id) ?? twins.map((twin) => secrets.get(twin.id)).find(Boolean);
  }

  /**
   * Resolves the endpoint as it was saved. Chats chose a host by its id, so another host gets a new id.
   * @param {Omit<Endpoint, 'id'> & { id?: string }} given
   * @param {boolean} remember Whether to store its secret too.
   */
  async save(given, remember) {
    const old = this.#stored.find(({ id }) => id === given.id);
    const isSame = old && originOf(old.baseURL) === originOf(given.baseURL);
    const name = (isSame || given.name !== old?.name ? given.name : '') || usualName(given.baseURL);
    const [endpoint, secret] = withoutSecret({ ...given, id: isSame ? old.id : crypto.randomUUID(), name });
    await secrets.set(endpoint.id, secret, remember);
    await this.put(endpoint);
    return endpoint;
  }

  /** @param {Endpoint} endpoint One without its secret. */
  async put(endpoint) {
    await storage.set(ENDPOINTS, `${endpoint.id}.json`, endpoint);
    await this.load();
  }

  /** @param {string} id */
  async remove(id) {
    await storage.delete(ENDPOINTS, `${id}.json`);
    await secrets.set(id, null);
    await this.load();
  }
}

export const endpoints = new Endpoints();
