import { html } from 'htm/preact';
import { useState } from 'preact/hooks';
import { OFFERED, USUAL_MAX_TOKENS, modelChoice } from '../model/choice.js';
import { listModels, originOf } from '../model/endpoint.js';
import { PRESETS } from '../model/presets.js';
import { secrets } from '../secrets.js';
import { Dialog } from './dialog.js';
import { Remember } from './lock-settings.js';
import { useForm } from './use-form.js';

/** @typedef {import('../model/endpoint.js').Endpoint} Endpoint */

/** @param {Partial<Endpoint>} endpoint */
const fieldsOf = ({
  id = '',
  name = '',
  baseURL = '',
  model = '',
  models = [],
  apiKey = '',
  headers = {},
  request = {},
  tools = true,
  maxTokens,
}) => ({
  name: URL.canParse(baseURL) && name === new URL(baseURL).host ? '' : name,
  baseURL,
  model,
  models: models.join('\n'),
  apiKey,
  headers: Object.entries(headers)
    .map(([key, value]) => `${key}: ${value}`)
    .join('\n'),
  request: Object.keys(request).length > 0 ? JSON.stringify(request) : '',
  tools,
  maxTokens: String(maxTokens ?? ''),
  remember: secrets.isRemembered(id),
  /** The origin that the key, the headers and the list of models were given for. */
  owner: originOf(baseURL),
});

/** @param {string} text */
function headersOf(text) {
  const pairs = text
    .split('\n')
    .filter((line) => line.trim())
    .map((line) => {
      const [, name, value] = /^\s*([\w-]+)\s*:\s*([ -~]*?)\s*$/.exec(line) ?? [];
      if (!name) throw new Error('Write each header on a line of its own, as in X-Title: My chats.');
      if (!value) throw new Error(`Enter the value of the header ${name}, or remove its line.`);
      return [name, value];
    });
  return Object.fromEntries(pairs);
}

/** @param {string} text */
function requestOf(text) {
  let request;
  try {
    request = JSON.parse(text.trim() || '{}');
  } catch {
    request = null;
  }
  if (request?.constructor !== Object)
    throw new Error('The request options must be a JSON object, such as {"temperature": 0.2}.');
  const own = ['messages', 'model', 'stream', 'tools'].find((key) => key in request);
  if (own) throw new Error(`The app sets "${own}" itself, so take it out of the request options.`);
  return request;
}

/** @param {{ chat: import('../chat/chat.js').Chat, endpoint: Partial<Endpoint>, inUse: string, onClose: () => void }} props */
function EndpointForm({ chat, endpoint, inUse, onClose }) {
  const form = useForm(fieldsOf(endpoint));
  const { set, bound } = form;
  const origin = originOf(form.fields.baseURL);
  // A key belongs to its host. Under another address it is not shown, saved or sent.
  const isOwn = !form.fields.owner || form.fields.owner === origin;
  const forHost = isOwn ? {} : { apiKey: '', headers: '', models: '' };
  const fields = { ...form.fields, ...forHost };
  /** @param {'apiKey' | 'headers'} name */
  const boundToHost = (name) => ({
    value: fields[name],
    onInput: (/** @type {{ target: HTMLInputElement }} */ { target }) =>
      set({ ...forHost, [name]: target.value, owner: origin }),
  });
  const [presetName = '', preset] = [...PRESETS].find(([, { baseURL }]) => baseURL === fields.baseURL) ?? [];
  const models = fields.models.split('\n').filter(Boolean);

  function address() {
    const baseURL = fields.baseURL.trim();
    if (!origin) throw new Error('The Base URL must start with http:// or https://.');
    if (new URL(baseURL).username)
      throw new Error('Take the user and password out of the Base URL, and give them in a header.');
    if (!/^[!-~]*$/.test(fields.apiKey.trim()))
      throw new Error('The API key has a character that no key has. Copy it again.');
    return { baseURL, apiKey: fields.apiKey.trim() || undefined, headers: headersOf(fields.headers) };
  }

  async function list() {
    set({ ...forHost, owner: origin });
    const listed = await listModels(address());
    set({ models: listed.join('\n') });
  }

  /** Resolves the id under which it was saved. */
  async function save() {
    const { name, model, tools, maxTokens, request, remember } = fields;
    const server = address();
    const settings = {
      model: model.trim(),
      models,
      tools,
      maxTokens: Number(maxTokens) || undefined,
      request: requestOf(request),
    };
    const saved = await modelChoice.save({ id: endpoint.id, name: name.trim(), ...server, ...settings }, remember);
    // A refusal of the old settings is no news any more.
    if (saved === inUse) chat.compose({ problem: null });
    return saved;
  }

  /**
   * Changes the choice that this chat follows: its own if it has one, or else the common one.
   * @param {string} id
   */
  async function use(id) {
    const keepsModel = id === inUse && fields.model.trim() === endpoint.model;
    if (chat.metadata.endpoint) await chat.setUp({ endpoint: id, ...(!keepsModel && { model: null }) });
    else await modelChoice.choose(id);
    chat.compose({ problem: null });
  }

  /** @param {() => Promise<unknown>} action */
  const closing = (action) => form.handler(() => action().then(onClose));
  const { id } = endpoint;
  return html`<form onSubmit=${closing(() => save().then(use))}>
    <label>Preset <select aria-describedby="cors-hint" value=${presetName}
      onChange=${(/** @type {{ target: HTMLSelectElement }} */ { target }) => set(fieldsOf({ ...PRESETS.get(target.value), name: target.value }))}>
      <option value="">Any OpenAI-compatible server</option>
      ${[...PRESETS.keys()].map((name) => html`<option value=${name}>${name}</option>`)}
    </select></label>
    <p id="cors-hint" class="hint">${preset?.hint ?? `The server must accept requests from ${location.origin} (CORS).`}</p>
    <label>Base URL <input type="url" placeholder="http://127.0.0.1:11434/v1" required ...${bound('baseURL')} onChange=${() => set({ owner: form.fields.owner || origin })} /></label>
    ${
      id &&
      origin &&
      origin !== originOf(endpoint.baseURL ?? '') &&
      html`<p class="hint">This is another host, so it will be saved as a new endpoint. Chats that chose the old one keep it.</p>`
    }
    <label>API key (optional) <input type="password" autocomplete="off" ...${boundToHost('apiKey')} /></label>
    <${Remember} label="Remember the key" ...${bound('remember')} />
    <div class="with-button">
      <label>Model <input list="listed-models" placeholder=${preset?.exampleModel} autocapitalize="off" required ...${bound('model')} /></label>
      <button type="button" onClick=${form.handler(list)}>List models</button>
    </div>
    <datalist id="listed-models">${models.map((model) => html`<option value=${model} />`)}</datalist>
    ${models.length > 0 && html`<p class="hint" aria-live="polite">The server lists ${models.length}. Clear the field above to see them all.</p>`}
    <label class="check"><input type="checkbox" ...${bound('tools')} /> Offer tools to the model</label>
    <details open=${Boolean(preset?.headers || preset?.maxTokens || fieldsOf(endpoint).headers || fieldsOf(endpoint).request)}>
      <summary>More options</summary>
      <label>Name <input placeholder="By default the host" ...${bound('name')} /></label>
      <label>Most tokens in a request (older turns are left out) <input type="number" min="1" placeholder=${USUAL_MAX_TOKENS} ...${bound('maxTokens')} /></label>
      <label>Headers, one on each line <textarea rows="2" placeholder="X-Title: My chats" spellcheck=${false} ...${boundToHost('headers')} /></label>
      <label>Request options, as JSON <textarea rows="2" placeholder='{"temperature": 0.2}' spellcheck=${false} ...${bound('request')} /></label>
    </details>
    ${form.failure}
    <div class="buttons">
      <p class="hint">${chat.metadata.endpoint ? 'This chat has its own endpoint, so “Use” changes this chat alone.' : '“Use” changes every chat that has no endpoint of its own.'}</p>
      ${id && html`<button type="button" class="danger" onClick=${closing(() => modelChoice.remove(id))}>Remove</button>`}
      ${
        modelChoice.offer.state !== 'failed' &&
        inUse !== OFFERED &&
        html`<button type="button" onClick=${closing(() => use(OFFERED))}>Use the default model</button>`
      }
      <button type="button" onClick=${(/** @type {Event & { target: HTMLButtonElement }} */ event) => event.target.form?.reportValidity() && closing(save)(event)}>Save only</button>
      <button class="primary">Use this endpoint</button>
    </div>
  </form>`;
}

/** @param {{ chat: import('../chat/chat.js').Chat, onClose: () => void }} props */
export function ModelSettings({ chat, onClose }) {
  const { endpoints, offer } = modelChoice;
  const inUse = chat.metadata.endpoint ?? modelChoice.chosen;
  const [id, setId] = useState(inUse);
  const saved = endpoints.find((endpoint) => endpoint.id === id);
  // So that an offered server which wants a key needs only the key.
  const offered =
    id === OFFERED && offer.state === 'ready' && !offer.small ? { baseURL: offer.baseURL, model: offer.model } : {};
  const { problem } = chat.choice;
  return html`<${Dialog} title="Model settings" onClose=${onClose}>
    ${problem && id === inUse && html`<p id="model-failure" class="banner problem" role="alert">${problem}</p>`}
    ${
      endpoints.length > 0 &&
      html`<label>Saved endpoints
      <select value=${saved?.id ?? ''} onChange=${(/** @type {{ target: HTMLSelectElement }} */ { target }) => setId(target.value)}>
        ${endpoints.map((endpoint) => html`<option value=${endpoint.id}>${endpoint.name} (${endpoint.model})</option>`)}
        <option value="">Add another…</option>
      </select>
    </label>`
    }
    <${EndpointForm} key=${id} chat=${chat} endpoint=${saved ?? offered} inUse=${inUse} onClose=${onClose} />
  <//>`;
}
