import { openAICompatible } from 'chatkeep';
import { element } from './elements.js';
import { fillEndpoint, readEndpoint, rememberEndpoint } from './endpoint-form.js';
import { watchOfferedModel } from './offered-model.js';
import { SMALL_WINDOW, coachSmallModel } from './small-model.js';

const status = element('model-status', HTMLElement);
const failure = element('model-failure', HTMLElement);
const toggle = element('show-endpoint', HTMLButtonElement);
const form = element('endpoint', HTMLFormElement);

/** @param {boolean} open */
function showForm(open) {
  form.hidden = !open;
  toggle.setAttribute('aria-expanded', String(open));
}

/** @param {string} text */
function showFailure(text) {
  failure.textContent = text;
  failure.hidden = false;
  showForm(true);
}

/**
 * Follows the model that the page's server offers, until the user names another.
 * @param {(ai: import('chatkeep').AI, contextWindow?: import('chatkeep').ContextWindow) => void} onPicked
 */
export async function pickModel(onPicked) {
  let pickedByUser = false;

  toggle.addEventListener('click', () => showForm(Boolean(form.hidden)));
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    const { maxTokens, ...endpoint } = readEndpoint();
    try {
      onPicked(openAICompatible(endpoint), maxTokens ? { maxTokens } : undefined);
    } catch (error) {
      showFailure(error instanceof Error ? error.message : String(error));
      return;
    }
    pickedByUser = true;
    rememberEndpoint();
    status.textContent = `${endpoint.model} at ${endpoint.baseURL}`;
    failure.hidden = true;
    showForm(false);
    toggle.focus();
  });

  for await (const offered of watchOfferedModel()) {
    if (pickedByUser) return;
    if (offered.state === 'loading') {
      const text = `Loading a small model. ${offered.step}…`;
      if (status.textContent !== text) status.textContent = text;
    } else if (offered.state === 'failed') {
      status.textContent = 'No model';
      showFailure(`The built-in model is not available. ${offered.reason}`);
    } else if (offered.small) {
      status.textContent = 'SmolLM2-135M: local, tiny and often wrong';
      onPicked(coachSmallModel(openAICompatible({ baseURL: offered.baseURL, model: offered.model })), SMALL_WINDOW);
    } else {
      status.textContent = `${offered.model} at ${offered.baseURL}`;
      // Filled in, so that a server that wants a key needs only the key.
      fillEndpoint(offered);
      onPicked(openAICompatible({ baseURL: offered.baseURL, model: offered.model }));
    }
  }
}
