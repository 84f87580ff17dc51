import { html } from 'htm/preact';
import { useState } from 'preact/hooks';
import { catalogue } from '../catalogue.js';
import { OFFERED, asChosen, modelChoice } from '../model/choice.js';
import { endpoints } from '../model/endpoints.js';
import { PRESETS, presetAt } from '../model/presets.js';
import { Confirm } from './confirm.js';
import { Dialog } from './dialog.js';
import { EndpointForm } from './endpoint-form.js';
import { useForm } from './use-form.js';
import { counted } from './wording.js';

/** @param {{ endpoint: import('../model/endpoint.js').Endpoint, onClose: () => void, onRemoved: () => void }} props */
function RemoveEndpoint({ endpoint: { id, name }, onClose, onRemoved }) {
  const users = catalogue.chats?.filter(({ metadata }) => modelChoice.inForce(metadata).endpoint === id).length ?? 0;
  return html`<${Confirm} title="Remove this endpoint?" refuse="Keep it" accept="Remove it" working="Removing…"
    action=${() => endpoints.remove(id).then(onRemoved)} onClose=${onClose}>
    <p>${name} will be removed with its key, here and on the devices that you sync with. ${users > 0 && `${counted(users, 'chat')} will need another model to go on.`}</p>
  <//>`;
}

/**
 * The settings that the form starts with.
 * @param {string} id
 * @param {import('../store.js').ModelSetup} inUse
 * @returns {Partial<import('../model/endpoint.js').Endpoint>}
 */
function settingsOf(id, inUse) {
  const [saved, { offer }] = [endpoints.find(id), modelChoice];
  if (saved) return id === inUse.endpoint ? asChosen(saved, inUse) : saved;
  // An offered server that wants a key then needs only the key.
  return id === OFFERED && offer.state === 'ready' && !offer.small
    ? { baseURL: offer.baseURL, model: offer.model }
    : {};
}

/** @param {{ chat: import('../chat/chat.js').Chat, onClose: () => void }} props */
export function ModelSettings({ chat, onClose }) {
  const [isRemoving, setRemoving] = useState(false);
  const inUse = modelChoice.inForce(chat.metadata);
  const owner = `model settings ${chat.metadata.endpoint ? chat.name : ''}`;
  const picked = useForm({ id: inUse.endpoint ?? '' }, owner);
  const { id } = picked.fields;
  const [saved, settings] = [endpoints.find(id), settingsOf(id, inUse)];
  // Each preset has fields of its own, so that going through the list loses nothing.
  const template = useForm({ preset: presetAt(settings.baseURL ?? '') }, `${owner} ${id}`);
  const { preset } = template.fields;
  const { problem } = modelChoice.for(chat.metadata);
  function onDone() {
    picked.reset();
    template.reset();
    onClose();
  }
  return html`<${Dialog} title="Model settings" onClose=${onClose}>
    ${problem && id === inUse.endpoint && html`<p id="model-failure" class="banner" role="alert">${problem}</p>`}
    ${
      endpoints.all.length > 0 &&
      html`<label>Saved endpoints <select ...${picked.bound('id')} value=${saved?.id ?? ''}>
        ${endpoints.all.map((endpoint) => html`<option value=${endpoint.id}>${endpoint.name} (${endpoint.model})</option>`)}
        <option value="">Add another…</option>
      </select></label>`
    }
    <label>Preset <select aria-describedby="cors-hint" ...${template.bound('preset')}>
      <option value="">Any OpenAI-compatible server</option>
      ${[...PRESETS.keys()].map((name) => html`<option value=${name}>${name}</option>`)}
    </select></label>
    <${EndpointForm} key="${id} ${preset}" chat=${chat} keepAs="${owner} ${id} ${preset}" onRemove=${() => setRemoving(true)} onDone=${onDone}
      endpoint=${template.changed.length > 0 ? { id: saved?.id, ...PRESETS.get(preset) } : settings} />
    ${isRemoving && saved && html`<${RemoveEndpoint} endpoint=${saved} onClose=${() => setRemoving(false)} onRemoved=${onDone} />`}
  <//>`;
}
