import { html } from 'htm/preact';
import { OFFERED, modelChoice } from '../model/choice.js';
import { Dialog } from './dialog.js';
import { useForm } from './use-form.js';

/** @param {{ chat: import('../chat/chat.js').Chat, onClose: () => void }} props */
export function ChatSetup({ chat, onClose }) {
  const { metadata } = chat;
  const { endpoints } = modelChoice;
  const form = useForm({ endpoint: metadata.endpoint ?? '', model: metadata.model ?? '' });
  const { endpoint: id, model } = form.fields;
  const savedPrompt = metadata.systemPrompt ?? '';
  const systemPrompt = chat.unsent.prompt ?? savedPrompt;
  /** @param {string} text */
  const type = (text) => chat.compose({ prompt: text === savedPrompt ? null : text });
  const endpoint = endpoints.find((saved) => saved.id === id);
  async function save() {
    await chat.setUp({
      endpoint: id || null,
      model: (endpoint && model.trim()) || null,
      systemPrompt: systemPrompt.trim() || null,
    });
    chat.compose({ prompt: null });
    onClose();
  }
  return html`<${Dialog} title="This chat's setup" onClose=${onClose}>
    <form onSubmit=${form.handler(save)}>
      <label>Endpoint <select value=${id} onChange=${(/** @type {{ target: HTMLSelectElement }} */ { target }) => form.set({ endpoint: target.value, model: '' })}>
        <option value="">As in the model settings</option>
        <option value=${OFFERED}>The default model</option>
        ${endpoints.map((saved) => html`<option value=${saved.id}>${saved.name} (${saved.model})</option>`)}
        ${id && id !== OFFERED && !endpoint && html`<option value=${id}>One that is not saved here</option>`}
      </select></label>
      ${
        endpoint &&
        html`
        <label>Model <input list="chat-models" placeholder=${endpoint.model} autocapitalize="off" ...${form.bound('model')} /></label>
        <datalist id="chat-models">${endpoint.models?.map((name) => html`<option value=${name} />`)}</datalist>`
      }
      <label>System prompt <textarea rows="6" dir="auto" placeholder="How the model is to answer in this chat" value=${systemPrompt}
        onInput=${(/** @type {{ target: HTMLTextAreaElement }} */ { target }) => type(target.value)} /></label>
      ${form.failure}
      <div class="buttons">
        ${
          systemPrompt !== savedPrompt &&
          html`
          <p class="hint">This prompt is a draft. The chat uses it once you save.</p>
          <button type="button" onClick=${() => type(savedPrompt)}>Discard the draft</button>`
        }
        <button class="primary">Save</button>
      </div>
    </form>
  <//>`;
}
