import { element } from './elements.js';
import { PRESETS } from './presets.js';

const STORAGE_KEY = 'chatkeep-demo-endpoint';

const preset = element('preset', HTMLSelectElement);
const hint = element('cors-hint', HTMLElement);
const baseURL = element('base-url', HTMLInputElement);
const model = element('model', HTMLInputElement);
const apiKey = element('api-key', HTMLInputElement);
const maxTokens = element('max-tokens', HTMLInputElement);

function showPreset() {
  const [name, known] = [...PRESETS].find(([, server]) => server.baseURL === baseURL.value) ?? [];
  preset.value = name ?? '';
  model.placeholder = known?.exampleModel ?? '';
  hint.textContent = known?.hint ?? `The server must accept requests from ${location.origin} (CORS).`;
}

/** @param {{ baseURL?: string, model?: string, maxTokens?: number }} endpoint */
export function fillEndpoint(endpoint) {
  baseURL.value = endpoint.baseURL ?? '';
  model.value = endpoint.model ?? '';
  maxTokens.value = String(endpoint.maxTokens ?? '');
  // One server's key must not go to the next.
  apiKey.value = '';
  showPreset();
}

export function readEndpoint() {
  return { baseURL: baseURL.value, model: model.value, apiKey: apiKey.value, maxTokens: maxTokens.valueAsNumber || undefined };
}

/** Without the key, or the address's query, which may hold one. */
export function rememberEndpoint() {
  const endpoint = readEndpoint();
  const kept = { baseURL: endpoint.baseURL.split('?')[0], model: endpoint.model, maxTokens: endpoint.maxTokens };
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(kept));
  } catch {
    // The endpoint works all the same, until the page is closed.
  }
}

function rememberedEndpoint() {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_KEY) ?? '') ?? {};
  } catch {
    return {};
  }
}

preset.append(...[...PRESETS.keys()].map((name) => new Option(name)));
preset.addEventListener('change', () => fillEndpoint({ baseURL: PRESETS.get(preset.value)?.baseURL }));
baseURL.addEventListener('input', showPreset);
fillEndpoint(rememberedEndpoint());
