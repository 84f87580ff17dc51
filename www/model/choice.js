import { openAICompatible } from 'chatkeep';
import { explain } from '../advice.js';
import { Observable } from '../observable.js';
import { watchOfferedModel } from './offered-model.js';
import { rememberEndpoint, rememberedEndpoint } from './remembered-endpoint.js';
import { SMALL_WINDOW, coachSmallModel } from './small-model.js';

/** @typedef {import('./remembered-endpoint.js').Endpoint} Endpoint */
/** @typedef {{ ai: Required<import('chatkeep').AI>, contextWindow: import('chatkeep').ContextWindow, label: string }} Model */

export const USUAL_MAX_TOKENS = 8000;

/**
 * @param {Endpoint} endpoint
 * @returns {Model}
 */
function modelAt({ baseURL, model, apiKey, maxTokens = USUAL_MAX_TOKENS }) {
  return { ai: openAICompatible({ baseURL, model, apiKey }), contextWindow: { maxTokens }, label: `${model} at ${baseURL.split('?')[0]}` };
}

/** The model in use: the user's endpoint, or else what the page's server offers. */
class ModelChoice extends Observable {
  /** @type {Model | undefined} */
  picked;
  /** @type {Model | undefined} */
  offered;
  /** @type {Endpoint | null} What the settings start from. */
  endpoint = null;
  /** Why the user has to look at the settings. */
  problem = '';
  #offerStatus = '';

  get model() {
    return this.picked ?? this.offered;
  }

  get status() {
    return this.model?.label ?? this.#offerStatus;
  }

  required() {
    if (!this.model) throw new Error('There is no model yet. Pick one in the model settings, then retry.');
    return this.model;
  }

  /** @param {Endpoint | null} endpoint With null, the offered model. */
  pick(endpoint) {
    this.picked = endpoint ? modelAt(endpoint) : undefined;
    this.endpoint = endpoint;
    this.problem = '';
    rememberEndpoint(endpoint);
    this.changed();
  }

  async start() {
    this.#restore();
    for await (const offer of watchOfferedModel()) {
      if (offer.state === 'loading') {
        this.#offerStatus = `Loading a small model. ${offer.step}…`;
      } else if (offer.state === 'failed') {
        this.#offerStatus = 'No model';
        if (!this.picked) this.problem ||= `The built-in model is not available. ${offer.reason}`;
      } else if (offer.small) {
        const ai = coachSmallModel(modelAt(offer).ai);
        this.offered = { ai, contextWindow: SMALL_WINDOW, label: 'SmolLM2-135M: local, tiny and often wrong' };
      } else {
        this.offered = modelAt(offer);
        // So that a server that wants a key needs only the key.
        this.endpoint ??= { baseURL: offer.baseURL, model: offer.model };
      }
      this.changed();
    }
  }

  #restore() {
    const kept = (this.endpoint = rememberedEndpoint());
    try {
      if (kept?.hadSecret) this.problem = 'Your API key is never stored. Enter it again to use this endpoint.';
      else if (kept) this.picked = modelAt(kept);
    } catch (error) {
      this.problem = explain(error);
    }
    this.changed();
  }
}

export const modelChoice = new ModelChoice();
