import { html } from 'htm/preact';
import { OFFERED, modelChoice } from '../model/choice.js';
import { Dialog } from './dialog.js';
import { useForm } from './use-form.js';

/** @param {{ chat: import('../chat/chat.js').Chat, onClose: () => void }} props */
export function ChatSetup({ chat, onClose }) {
  const { metadata } = chat;
  const { endpoints } = modelChoice;
  const form = useForm({ endpoint: metadata.endpoint ?? '', model: metadata.model ?? '', systemPrompt: metadata.systemPrompt ?? '' });
  const { endpoint: id, model, systemPrompt } = form.fields;
  const endpoint = endpoints.find((saved) => saved.id === id);
  async function save() {
    await chat.setUp({ endpoint: id || null, model: (endpoint && model.trim()) || null, systemPrompt: systemPrompt.trim() || null });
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
      ${endpoint && html`
        <label>Model <input list="chat-models" placeholder=${endpoint.model} autocapitalize="off" ...${form.bound('model')} /></label>
        <datalist id="chat-models">${endpoint.models?.map((name) => html`<option value=${name} />`)}</datalist>`}
      <label>System prompt <textarea rows="6" dir="auto" placeholder="How the model is to answer in this chat" ...${form.bound('systemPrompt')} /></label>
      ${form.failure}
      <div class="buttons"><button class="primary">Save</button></div>
    </form>
  <//>`;
}
