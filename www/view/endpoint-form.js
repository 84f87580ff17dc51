import { html } from 'htm/preact';
import { useRef } from 'preact/hooks';
import { OFFERED, USUAL_MAX_TOKENS, choiceOf, modelChoice, plainChoice } from '../model/choice.js';
import { originOf } from '../model/endpoint.js';
import { endpoints } from '../model/endpoints.js';
import { listModels } from '../model/listing.js';
import { PRESETS, presetAt, usualName } from '../model/presets.js';
import { OptionError, endpointOf, fieldsOf, serverOf } from './endpoint-fields.js';
import { Discard, FormEnd } from './form-end.js';
import { Remember } from './passphrase-fields.js';
import { useForm } from './use-form.js';

/**
 * @param {object} props
 * @param {import('../chat/chat.js').Chat} props.chat
 * @param {Partial<import('../model/endpoint.js').Endpoint>} props.endpoint What the fields start with.
 * @param {string} props.keepAs The name under which unsaved changes are kept.
 * @param {() => void} props.onRemove
 * @param {() => void} props.onDone
 */
export function EndpointForm({ chat, endpoint, keepAs, onRemove, onDone }) {
  const form = useForm(fieldsOf(endpoint), keepAs);
  const moreOptions = useRef(/** @type {HTMLDetailsElement | null} */ (null));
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
  const preset = PRESETS.get(presetAt(fields.baseURL));
  const models = fields.models.split('\n').filter(Boolean);
  const saved = endpoints.find(endpoint.id);
  const inUse = modelChoice.inForce(chat.metadata).endpoint;
  const isInUse = saved !== undefined && saved.id === inUse && originOf(saved.baseURL) === origin;

  /** @type {typeof form.handler} */
  const handler = (working, action) =>
    form.handler(working, async () => {
      try {
        return await action();
      } catch (error) {
        if (error instanceof OptionError && moreOptions.current) moreOptions.current.open = true;
        throw error;
      }
    });

  /** @param {() => Promise<unknown>} action */
  const closing = (action) =>
    handler('Saving…', async () => {
      await action();
      form.reset();
      onDone();
    });

  async function list() {
    set({ ...forHost, owner: origin });
    const listed = await listModels(serverOf(fields));
    set({ models: listed.join('\n') });
    return `The server lists ${listed.length}. Clear the Model field to see them all.`;
  }

  /** Resolves the choice that the fields describe. */
  async function save() {
    const typed = endpointOf(fields);
    // What one chat has chosen for itself is not what others start with.
    const { model, tools, maxTokens, request } = isInUse && chat.metadata.endpoint ? saved : typed;
    const { id } = await endpoints.save(
      { ...typed, id: endpoint.id, model, tools, maxTokens, request },
      fields.remember,
    );
    return choiceOf({ ...typed, id });
  }

  /**
   * Changes the choice that this chat follows: its own if it has one, or else the default.
   * @param {import('../store.js').ModelSetup} choice
   */
  async function use(choice) {
    if (chat.metadata.endpoint) await chat.setUp(choice);
    else await modelChoice.choose(choice);
    chat.compose({ problem: null, redo: null });
  }

  const reach = chat.metadata.endpoint
    ? '“Use” changes the model and options of this chat alone.'
    : '“Use” changes every chat that has no endpoint of its own.';
  const { headers, request } = fieldsOf(endpoint);
  return html`<form novalidate onSubmit=${closing(async () => use(await save()))}>
    <p id="cors-hint" class="hint">${preset?.hint ?? `The server must accept requests from ${location.origin} (CORS).`}</p>
    <label>Base URL <input type="url" placeholder="http://127.0.0.1:11434/v1" required ...${bound('baseURL')} onChange=${() => set({ owner: form.fields.owner || origin })} /></label>
    ${
      saved &&
      origin &&
      origin !== originOf(saved.baseURL) &&
      html`<p class="hint">This is another host, so it will be saved as a new endpoint. Chats that chose the old one keep it.</p>`
    }
    <label>API key (optional) <input type="password" ...${boundToHost('apiKey')} /></label>
    <${Remember} label="Remember the key" ...${bound('remember')} />
    <div class="with-button">
      <label>Model <input list="listed-models" placeholder=${preset?.exampleModel} autocapitalize="off" required ...${bound('model')} /></label>
      <button type="button" onClick=${handler('Listing the models…', list)}>List models</button>
    </div>
    <datalist id="listed-models">${models.map((model) => html`<option value=${model} />`)}</datalist>
    <label class="check"><input type="checkbox" ...${bound('tools')} /> Offer tools to the model</label>
    <details ref=${moreOptions} open=${Boolean(preset?.maxTokens || headers || request)}>
      <summary>More options</summary>
      <label>Name <input placeholder=${usualName(fields.baseURL) || 'By default the host'} ...${bound('name')} /></label>
      <label>Most tokens in a request (older turns are left out) <input inputmode="numeric" placeholder=${USUAL_MAX_TOKENS} ...${bound('maxTokens')} /></label>
      <label>Headers, one on each line <textarea rows="2" placeholder="X-Title: My chats" spellcheck=${false} ...${boundToHost('headers')} /></label>
      <label>Request options, as JSON <textarea rows="2" placeholder='{"temperature": 0.2}' spellcheck=${false} ...${bound('request')} /></label>
    </details>
    <div class="buttons start">
      ${modelChoice.hasOffer && inUse !== OFFERED && html`<button type="button" onClick=${closing(() => use(plainChoice(OFFERED)))}>Use the built-in model</button>`}
      ${saved && html`<button type="button" class="danger" onClick=${onRemove}>Remove</button>`}
      <${Discard} form=${form} />
    </div>
    <${FormEnd} form=${form} note=${html`<p class="hint">${reach}</p>`}>
      ${!isInUse && html`<button type="button" onClick=${closing(save)}>Save only</button>`}
      <button class="primary">Use this endpoint</button>
    <//>
  </form>`;
}
