import { openAICompatible } from 'chatkeep';
import { Observable } from '../observable.js';
import { secrets } from '../secrets.js';
import { Setting } from '../setting.js';
import { originOf, withSecret, withoutSecret } from './endpoint.js';
import { watchOfferedModel } from './offered-model.js';
import { SMALL_WINDOW, coachSmallModel } from './small-model.js';

/**
 * @typedef {import('./endpoint.js').Endpoint} Endpoint
 *
 * @typedef {object} Model The same object for as long as its settings are the same.
 * @property {Required<import('chatkeep').AI>} ai
 * @property {import('chatkeep').ContextWindow} contextWindow
 * @property {import('chatkeep').RequestOptions} request
 * @property {boolean} hasTools
 * @property {string} host
 *
 * @typedef {{ model?: Model, label: string, problem?: string }} Choice `problem` is for the user to mend.
 */

export const USUAL_MAX_TOKENS = 8000;
/** The id of what the page's server offers. */
export const OFFERED = 'offered';
/** Where release 0.1 kept its one endpoint. */
const FIRST_STORAGE_KEY = 'chatkeep-demo-endpoint';

/**
 * @param {Endpoint} endpoint
 * @returns {Model}
 */
function modelAt({ baseURL, model, apiKey, headers, request = {}, tools = true, maxTokens = USUAL_MAX_TOKENS }) {
  return {
    ai: openAICompatible({ baseURL, model, apiKey, headers }),
    contextWindow: { maxTokens },
    request,
    hasTools: tools,
    host: new URL(baseURL).host,
  };
}

/** The saved endpoints, and the model that a chat is to use. A choice that cannot be used never falls back to another. */
class ModelChoice extends Observable {
  /** @type {import('./offered-model.js').OfferedModel} */
  offer = { state: 'loading', step: 'Starting' };
  #saved = new Setting('endpoints', { endpoints: /** @type {Endpoint[]} */ ([]), chosen: OFFERED });
  /** @type {Map<string, Model>} */
  #models = new Map();
  #isLoaded = false;

  async load() {
    for (const source of [this.#saved, secrets]) source.subscribe(this.changed);
    await this.#saved.load();
    const { hadSecret, ...first } = JSON.parse(localStorage.getItem(FIRST_STORAGE_KEY) ?? 'null') ?? {};
    if (first.baseURL)
      await this.#saved.save({
        endpoints: [{ ...first, id: 'first', name: new URL(first.baseURL).host, lacksSecret: hadSecret }],
        chosen: 'first',
      });
    localStorage.removeItem(FIRST_STORAGE_KEY);
    this.#isLoaded = true;
  }

  async watchOffer() {
    for await (this.offer of watchOfferedModel()) this.changed();
  }

  get endpoints() {
    return this.#saved.value.endpoints.map((endpoint) => withSecret(endpoint, secrets.get(endpoint.id)));
  }

  /** The id of the one for chats that have not chosen. */
  get chosen() {
    return this.#saved.value.chosen;
  }

  /**
   * @param {import('../store.js').Setup} setup
   * @returns {Choice}
   */
  for(setup) {
    if (!this.#isLoaded)
      return { label: 'No model', problem: 'The model settings could not be read. Reload the page.' };
    const id = setup.endpoint ?? this.chosen;
    if (id === OFFERED) return this.#offered(setup.model);
    const endpoint = this.endpoints.find((saved) => saved.id === id);
    if (!endpoint)
      return {
        label: 'No model',
        problem: setup.endpoint
          ? "This chat's endpoint is not saved here. Pick another in the chat's setup."
          : 'Pick a model.',
      };
    const model = setup.model || endpoint.model;
    const label = `${model} at ${endpoint.name}`;
    if (endpoint.lacksSecret)
      return { label, problem: `The key for ${endpoint.name} was not stored. Enter it again to use this endpoint.` };
    return { label, model: this.#made({ ...endpoint, model }, modelAt) };
  }

  /**
   * @param {string | null | undefined} wanted
   * @returns {Choice}
   */
  #offered(wanted) {
    const { offer } = this;
    if (offer.state === 'loading') return { label: `Loading a small model. ${offer.step}…` };
    if (offer.state === 'offline') return { label: 'Offline. You can read and search your chats.' };
    if (offer.state === 'failed')
      return { label: 'No model', problem: `The built-in model is not available. ${offer.reason}` };
    const endpoint = { id: OFFERED, name: '', baseURL: offer.baseURL, model: wanted || offer.model };
    if (!offer.small)
      return { label: `${endpoint.model} at ${offer.baseURL.split('?')[0]}`, model: this.#made(endpoint, modelAt) };
    const coached = () => ({
      ...modelAt(endpoint),
      ai: coachSmallModel(modelAt(endpoint).ai),
      contextWindow: SMALL_WINDOW,
    });
    return { label: 'SmolLM2-135M: local, tiny and often wrong', model: this.#made(endpoint, coached) };
  }

  /**
   * @param {Endpoint} endpoint
   * @param {(endpoint: Endpoint) => Model} make
   */
  #made(endpoint, make) {
    const key = JSON.stringify({ ...endpoint, models: undefined });
    const model = this.#models.get(key) ?? make(endpoint);
    this.#models.set(key, model);
    return model;
  }

  /**
   * Saves it without choosing it, and resolves its id. Chats chose a host by that id, so another host gets a new one.
   * @param {Omit<Endpoint, 'id'> & { id?: string }} given
   * @param {boolean} remember Whether to store its secret too.
   */
  async save(given, remember) {
    const old = this.#saved.value.endpoints.find(({ id }) => id === given.id);
    const isSame = old && originOf(old.baseURL) === originOf(given.baseURL);
    const name = (isSame || given.name !== old?.name ? given.name : '') || new URL(given.baseURL).host;
    const whole = { ...given, id: isSame ? old.id : crypto.randomUUID(), name };
    // It throws for settings that cannot be used.
    modelAt(whole);
    const [endpoint, secret] = withoutSecret(whole);
    const others = this.#saved.value.endpoints.filter(({ id }) => id !== endpoint.id);
    await secrets.set(endpoint.id, secret, remember);
    await this.#saved.save({
      endpoints: [...others, endpoint].sort((a, b) => a.name.localeCompare(b.name)),
      chosen: this.chosen,
    });
    return endpoint.id;
  }

  /** @param {string} id Of the endpoint for chats that have not chosen. */
  choose(id) {
    return this.#saved.save({ ...this.#saved.value, chosen: id });
  }

  /** @param {string} id */
  async remove(id) {
    const { endpoints, chosen } = this.#saved.value;
    await this.#saved.save({ endpoints: endpoints.filter((endpoint) => endpoint.id !== id), chosen });
    await secrets.set(id, null);
    this.#models.clear();
  }
}

export const modelChoice = new ModelChoice();
