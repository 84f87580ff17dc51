import { openAICompatible } from 'chatkeep';
import { Observable } from '../observable.js';
import { Setting } from '../setting.js';
import { endpoints } from './endpoints.js';
import { watchOfferedModel } from './offered-model.js';
import { SMALL_WINDOW, coachSmallModel } from './small-model.js';

/**
 * @typedef {import('./endpoint.js').Endpoint} Endpoint
 * @typedef {import('../store.js').ModelSetup} ModelSetup
 *
 * @typedef {object} Model The same object for as long as its settings are the same.
 * @property {Required<import('chatkeep').AI>} ai
 * @property {import('chatkeep').ContextWindow} contextWindow
 * @property {import('chatkeep').RequestOptions} request
 * @property {boolean} hasTools
 * @property {string} host
 * @property {boolean} [isTiny] The model that `npm start` runs is too small to write a title.
 *
 * @typedef {{ model?: Model, label: string, problem?: string }} Choice `problem` is for the user to mend.
 */

export const USUAL_MAX_TOKENS = 8000;
/** The id of the model that the page's server offers. */
export const OFFERED = 'offered';

/**
 * The choice of an endpoint with its settings as they are now, so that a later change to them moves no chat.
 * @param {Endpoint} endpoint
 * @returns {Required<ModelSetup>}
 */
export const choiceOf = ({ id, model, tools = true, maxTokens = USUAL_MAX_TOKENS, request = {} }) => ({
  endpoint: id,
  model,
  tools,
  maxTokens,
  request,
});

/**
 * The choice of the offered model, or with null of whatever this device has as its default.
 * @param {typeof OFFERED | null} endpoint
 * @returns {Required<ModelSetup>}
 */
export const plainChoice = (endpoint) => ({ endpoint, model: null, tools: null, maxTokens: null, request: null });

/**
 * The endpoint with the settings that were chosen for it.
 * @param {Endpoint} endpoint
 * @param {ModelSetup} setup
 * @returns {Endpoint}
 */
export const asChosen = (endpoint, { model, tools, maxTokens, request }) => ({
  ...endpoint,
  model: model || endpoint.model,
  tools: tools ?? endpoint.tools,
  maxTokens: maxTokens ?? endpoint.maxTokens,
  request: request ?? endpoint.request,
});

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

/** Finds the model that a chat is to use. A choice that cannot be used never falls back to another. */
class ModelChoice extends Observable {
  /** @type {import('./offered-model.js').OfferedModel} */
  offer = { state: 'loading', step: 'Starting' };
  #common = new Setting('model', /** @type {ModelSetup} */ ({ endpoint: OFFERED }));
  /** @type {Map<string, Model>} */
  #models = new Map();
  #isLoaded = false;

  async load() {
    for (const source of [this.#common, endpoints]) source.subscribe(this.changed);
    await Promise.all([this.#common.load(), endpoints.load()]);
    this.#isLoaded = true;
  }

  /** Whether the page's server has a model of its own, or may yet. */
  get hasOffer() {
    return !['failed', 'none'].includes(this.offer.state);
  }

  async watchOffer() {
    for await (this.offer of watchOfferedModel()) this.changed();
  }

  /**
   * The choice that a chat follows: its own, or else this device's default.
   * @param {ModelSetup} setup
   */
  inForce(setup) {
    return setup.endpoint ? setup : this.#common.value;
  }

  /** @param {ModelSetup} setup The new default of this device. */
  choose(setup) {
    return this.#common.save(setup);
  }

  /**
   * @param {ModelSetup} setup
   * @returns {Choice}
   */
  for(setup) {
    if (!this.#isLoaded)
      return { label: 'No model', problem: 'The model settings could not be read. Reload the page.' };
    const chosen = this.inForce(setup);
    if (chosen.endpoint === OFFERED) return this.#offered();
    const saved = endpoints.find(chosen.endpoint);
    if (!saved) {
      const problem = setup.endpoint
        ? "This chat's endpoint was removed, or has not synced yet. Wait for it, or pick another."
        : 'Pick a model.';
      return { label: 'No model', problem };
    }
    const endpoint = asChosen(saved, chosen);
    const label = `${endpoint.model} at ${endpoint.name}`;
    if (endpoint.lacksSecret)
      return {
        label,
        problem: `The key for ${endpoint.name} was not stored here. Enter it again to use this endpoint.`,
      };
    return { label, model: this.#made(endpoint, modelAt) };
  }

  /** @returns {Choice} */
  #offered() {
    const { offer } = this;
    if (offer.state === 'loading') return { label: `Loading a small model. ${offer.step}…` };
    if (offer.state === 'offline') return { label: 'Offline. You can read and search your chats.' };
    if (offer.state === 'none')
      return { label: 'No model', problem: 'Pick a model to chat with, from a provider or on your own computer.' };
    if (offer.state === 'failed')
      return { label: 'No model', problem: `The built-in model is not available. ${offer.reason}` };
    const endpoint = { id: OFFERED, name: '', baseURL: offer.baseURL, model: offer.model };
    if (!offer.small)
      return { label: `${endpoint.model} at ${offer.baseURL.split('?')[0]}`, model: this.#made(endpoint, modelAt) };
    const coached = () => ({
      ...modelAt(endpoint),
      ai: coachSmallModel(modelAt(endpoint).ai),
      contextWindow: SMALL_WINDOW,
      isTiny: true,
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
}

export const modelChoice = new ModelChoice();
