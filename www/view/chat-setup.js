import { html } from 'htm/preact';
import { modelChoice } from '../model/choice.js';
import { syncing } from '../syncing.js';
import { Dialog } from './dialog.js';
import { FormEnd } from './form-end.js';
import { ModelPicker, pickedChoice } from './model-picker.js';
import { useForm } from './use-form.js';

/** A chat's metadata holds 64 KiB in all, and the prompt must leave room for the rest. */
const MAX_PROMPT_BYTES = 40_000;
/** The library's own estimate of a text's tokens is a third of its bytes. */
const BYTES_PER_TOKEN = 3;

/**
 * @param {string} prompt
 * @param {import('../model/choice.js').Model | undefined} model
 */
function checkPrompt(prompt, model) {
  const { size } = new Blob([JSON.stringify(prompt)]);
  if (size > MAX_PROMPT_BYTES)
    throw new Error(
      'The system prompt is longer than a chat can keep, which is about 6,000 words. Shorten it, or attach the text as a file.',
    );
  if (model && size / BYTES_PER_TOKEN >= model.contextWindow.maxTokens)
    throw new Error(
      'The system prompt leaves no room for a message. Shorten it, or raise the most tokens in a request in the model settings.',
    );
}

/** @param {{ model: import('../model/choice.js').Model | undefined, isOn: boolean, onChange: () => void }} props */
function RecallSwitch({ model, isOn, onChange }) {
  const where = model
    ? `Passages of your other chats are then sent to ${model.host}, even those of chats that use another model. Recall is on only while this chat uses that host.`
    : 'Passages of your other chats are then sent to its server. Pick a model first.';
  return html`<div>
    <label class="check"><input type="checkbox" role="switch" aria-describedby="recall-hint" checked=${isOn} disabled=${!model?.hasTools} onChange=${onChange} /> Let the model recall my other chats</label>
    <p id="recall-hint" class="hint">${model && !model.hasTools ? 'Recall is a tool, and tools are off for this model.' : where}</p>
  </div>`;
}

/** @param {{ chat: import('../chat/chat.js').Chat, onClose: () => void }} props */
export function ChatSetup({ chat, onClose }) {
  const { metadata } = chat;
  const saved = { endpoint: metadata.endpoint ?? '', model: metadata.model ?? '', recall: metadata.recall ?? '' };
  const form = useForm(saved, `setup ${chat.name}`);
  const choice = pickedChoice(form.fields, metadata);
  const { model } = modelChoice.for(choice);
  const isRecalling = Boolean(model?.hasTools) && form.fields.recall === model?.host;
  const savedPrompt = metadata.systemPrompt ?? '';
  const systemPrompt = chat.unsent.prompt ?? savedPrompt;
  /** @param {string} text */
  const type = (text) => chat.compose({ prompt: text === savedPrompt ? null : text });

  // Only what was changed here is saved, since another tab or device may have changed the rest meanwhile.
  async function save() {
    const isChanged = (/** @type {string} */ name) => form.changed.includes(name);
    if (systemPrompt !== savedPrompt) checkPrompt(systemPrompt, model);
    await chat.setUp({
      ...((isChanged('endpoint') || isChanged('model')) && choice),
      ...((isChanged('recall') || (model && !isRecalling)) && { recall: isRecalling ? form.fields.recall : null }),
      ...(systemPrompt !== savedPrompt && { systemPrompt: systemPrompt.trim() || null }),
    });
    chat.compose({ prompt: null });
    form.reset();
    onClose();
  }

  function discard() {
    form.reset();
    type(savedPrompt);
  }

  const isUnsaved = systemPrompt !== savedPrompt || form.changed.length > 0;
  return html`<${Dialog} title="This chat's setup" onClose=${onClose}>
    ${syncing.bucket && html`<p class="hint">The setup is part of the chat, so a change holds on all your devices.</p>`}
    <form onSubmit=${form.handler('Saving…', save)}>
      <${ModelPicker} form=${form} mayFollow />
      <label>System prompt <textarea rows="5" dir="auto" placeholder="How the model is to answer in this chat" value=${systemPrompt}
        onInput=${(/** @type {{ target: HTMLTextAreaElement }} */ { target }) => type(target.value)} /></label>
      ${chat.kind === 'service' && html`<${RecallSwitch} model=${model} isOn=${isRecalling} onChange=${() => form.set({ recall: isRecalling ? '' : model?.host })} />`}
      <${FormEnd} form=${form} note=${isUnsaved && html`<p class="hint">The chat uses these changes once you save.</p>`}>
        ${isUnsaved && html`<button type="button" onClick=${discard}>Discard my changes</button>`}
        <button class="primary">Save</button>
      <//>
    </form>
  <//>`;
}
