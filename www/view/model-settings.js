import { html } from 'htm/preact';
import { useState } from 'preact/hooks';
import { explain } from '../advice.js';
import { USUAL_MAX_TOKENS, modelChoice } from '../model/choice.js';
import { PRESETS } from '../model/presets.js';
import { Dialog } from './dialog.js';

/** @param {Partial<import('../model/choice.js').Endpoint> | null} endpoint */
const fieldsOf = (endpoint) => ({
  baseURL: endpoint?.baseURL ?? '',
  model: endpoint?.model ?? '',
  apiKey: endpoint?.apiKey ?? '',
  maxTokens: String(endpoint?.maxTokens ?? ''),
});

/** @param {{ onClose: () => void }} props */
export function ModelSettings({ onClose }) {
  const [fields, setFields] = useState(fieldsOf(modelChoice.endpoint));
  const [failure, setFailure] = useState('');
  const [presetName = '', preset] = [...PRESETS].find(([, { baseURL }]) => baseURL === fields.baseURL) ?? [];
  const problem = failure || modelChoice.problem;

  /** @param {import('../model/choice.js').Endpoint | null} endpoint */
  function pick(endpoint) {
    try {
      modelChoice.pick(endpoint);
      onClose();
    } catch (error) {
      setFailure(explain(error));
    }
  }

  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    pick({ ...fields, maxTokens: Number(fields.maxTokens) || undefined });
  }

  /** @param {keyof typeof fields} name */
  const bound = (name) => ({
    value: fields[name],
    onInput: (/** @type {{ target: HTMLInputElement }} */ { target }) => setFields((old) => ({ ...old, [name]: target.value })),
  });
  // One server's key must not go to the next, so a preset clears the other fields.
  const usePreset = (/** @type {{ target: HTMLSelectElement }} */ { target }) => setFields(fieldsOf({ baseURL: PRESETS.get(target.value)?.baseURL }));

  return html`<${Dialog} title="Model settings" onClose=${onClose}>
    <form onSubmit=${submit}>
      ${problem && html`<p id="model-failure" class="banner problem" role="alert">${problem}</p>`}
      <label>Preset <select aria-describedby="cors-hint" value=${presetName} onChange=${usePreset}>
        <option value="">Any OpenAI-compatible server</option>
        ${[...PRESETS.keys()].map((name) => html`<option value=${name}>${name}</option>`)}
      </select></label>
      <p id="cors-hint" class="hint">${preset?.hint ?? `The server must accept requests from ${location.origin} (CORS).`}</p>
      <label>Base URL <input type="url" placeholder="http://127.0.0.1:11434/v1" required ...${bound('baseURL')} /></label>
      <label>Model <input placeholder=${preset?.exampleModel} required ...${bound('model')} /></label>
      <label>API key (optional, never stored) <input type="password" autocomplete="off" ...${bound('apiKey')} /></label>
      <label>Most tokens in a request (older turns are left out) <input type="number" min="1" placeholder=${USUAL_MAX_TOKENS} ...${bound('maxTokens')} /></label>
      <div class="buttons">
        ${modelChoice.offered && html`<button type="button" onClick=${() => pick(null)}>Use the default model</button>`}
        <button class="primary">Use this endpoint</button>
      </div>
    </form>
  <//>`;
}
