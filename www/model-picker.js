import { element } from './elements.js';
import { watchOfferedModel } from './offered-model.js';
import { coachSmallModel } from './small-model.js';
import { openAICompatible } from './transport.js';

const status = element('model-status', HTMLElement);
const failure = element('model-failure', HTMLElement);
const toggle = element('show-endpoint', HTMLButtonElement);
const form = element('endpoint', HTMLFormElement);
const baseURL = element('base-url', HTMLInputElement);
const model = element('model', HTMLInputElement);
const apiKey = element('api-key', HTMLInputElement);

/** @param {boolean} open */
function showForm(open) {
  form.hidden = !open;
  toggle.setAttribute('aria-expanded', String(open));
}

/**
 * Follows the model that the page's server offers, until the user names another.
 * @param {(ai: import('chatkeep').AI) => void} onPicked
 */
export async function pickModel(onPicked) {
  let pickedByUser = false;

  toggle.addEventListener('click', () => showForm(Boolean(form.hidden)));
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    pickedByUser = true;
    status.textContent = `${model.value} at ${baseURL.value}`;
    failure.hidden = true;
    showForm(false);
    toggle.focus();
    onPicked(openAICompatible({ baseURL: baseURL.value, model: model.value, apiKey: apiKey.value }));
  });

  for await (const offered of watchOfferedModel()) {
    if (pickedByUser) return;
    if (offered.state === 'loading') {
      const text = `Loading a small model. ${offered.step}…`;
      if (status.textContent !== text) status.textContent = text;
    } else if (offered.state === 'failed') {
      status.textContent = 'No model';
      failure.textContent = `The built-in model is not available. ${offered.reason}`;
      failure.hidden = false;
      showForm(true);
    } else if (offered.small) {
      status.textContent = 'SmolLM2-135M: local, tiny and often wrong';
      onPicked(coachSmallModel(openAICompatible(offered)));
    } else {
      status.textContent = `${offered.model} at ${offered.baseURL}`;
      // Filled in, so that a server that wants a key needs only the key.
      baseURL.value = offered.baseURL;
      model.value = offered.model;
      onPicked(openAICompatible(offered));
    }
  }
}
