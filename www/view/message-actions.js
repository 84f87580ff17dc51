import { html } from 'htm/preact';
import { useState } from 'preact/hooks';
import { modelChoice } from '../model/choice.js';
import { navigation } from '../navigation.js';
import { notices } from '../notices.js';
import { CopyButton, IconButton } from './buttons.js';
import { Confirm } from './confirm.js';
import { Dialog } from './dialog.js';
import { focusSoon } from './focus.js';
import { FormEnd } from './form-end.js';
import { ModelPicker, pickedChoice } from './model-picker.js';
import { usageText } from './reply-notes.js';
import { useForm } from './use-form.js';

/** @typedef {{ chat: import('../chat/chat.js').Chat, row: import('../chat/rows.js').Row }} Props */

/** @param {Props & { onSwitch: () => void }} props */
function Versions({ chat, row: { ids, versions = [] }, onSwitch }) {
  const at = versions.findIndex((id) => ids.includes(id));
  const own = versions[at];
  if (own === undefined) return null;
  /** @type {(icon: string, label: string, id: string | undefined) => unknown} */
  const step = (icon, label, id) => {
    async function go() {
      onSwitch();
      await chat.agent?.switchVersion(String(own), String(id));
      // This button went with its branch, so the keyboard carries on from the one that took its place.
      focusSoon(`branches-${id}`);
    }
    return html`<${IconButton} icon=${icon} label=${label} data-repeats=${icon} disabled=${!id || !chat.isIdle} onClick=${() => notices.during('Opening that version…', go)} />`;
  };
  return html`<span class="branches" id="branches-${own}" tabindex="-1" role="group" aria-label="Version ${at + 1} of ${versions.length}">
    ${step('previous', 'Previous version', versions[at - 1])}${at + 1} / ${versions.length}${step('next', 'Next version', versions[at + 1])}
  </span>`;
}

/** @param {Props & { onClose: () => void }} props */
function Erase({ chat, row, onClose }) {
  const along =
    row.role === 'assistant'
      ? 'its reasoning, its tool results, and any shorter or longer version of it that Continue made'
      : 'its attachments';
  return html`<${Confirm} title="Erase this message?" refuse="Keep it" accept="Erase for good" working="Erasing…"
    action=${async () => chat.agent?.erase(row)} onClose=${onClose}>
    <p>It will be erased with ${along}, here and on the devices that you sync with. The other messages stay. This cannot be undone.</p>
    <p>${row.versions ? 'Its other versions, a' : 'A'} fork of this chat or a backup may still have the same words. Erase those separately.</p>
  <//>`;
}

/** @param {Props & { onClose: () => void }} props */
function RegenerateWith({ chat, row, onClose }) {
  const current = modelChoice.inForce(chat.metadata);
  const form = useForm({ endpoint: current.endpoint ?? '', model: current.model ?? '' });
  const choice = pickedChoice(form.fields, current);
  const { model, problem, label } = modelChoice.for(choice);
  function regenerate() {
    if (!model) throw new Error(problem ?? label);
    chat.agent?.regenerate(row.id, choice);
    onClose();
  }
  const note =
    model &&
    html`<p class="hint">The chat so far is sent to ${model.host}. Your next message goes to the chat's own model again.</p>`;
  return html`<${Dialog} title="Regenerate with another model" onClose=${onClose}>
    <form onSubmit=${form.handler('Asking…', regenerate)}>
      <${ModelPicker} form=${form} />
      <${FormEnd} form=${form} note=${note}><button class="primary" disabled=${!chat.isAtRest}>Ask this model</button><//>
    </form>
  <//>`;
}

const DIALOGS = { erase: Erase, regenerate: RegenerateWith };

/** @param {Props & { onSwitch: () => void }} props */
export function MessageActions({ chat, row, onSwitch }) {
  const [dialog, setDialog] = useState(/** @type {keyof typeof DIALOGS | null} */ (null));
  const { agent } = chat;
  const usage = usageText(row.details);
  function edit() {
    chat.compose({ edits: { [row.id]: { text: row.content, removed: [] } } });
    focusSoon(`edit-${row.id}`);
  }
  return html`<div class="actions">
    <${Versions} chat=${chat} row=${row} onSwitch=${onSwitch} />
    ${row.content && html`<${CopyButton} text=${row.content} label="Copy message" />`}
    ${agent && row.role === 'user' && html`<${IconButton} icon="edit" label="Edit" disabled=${!chat.isAtRest} onClick=${edit} />`}
    ${
      agent &&
      row.role === 'assistant' &&
      row.content &&
      html`<${IconButton} icon="regenerate" label="Regenerate" disabled=${!chat.canAsk} onClick=${() => agent.regenerate(row.id)} />
      <${IconButton} icon="swap" label="Regenerate with another model" disabled=${!chat.isAtRest} onClick=${() => setDialog('regenerate')} />`
    }
    ${
      !row.details.interrupted &&
      (row.content || row.role === 'user') &&
      html`<${IconButton} icon="fork" label="Fork from here" onClick=${() => navigation.fork(chat.name, row.ids.at(-1))} />`
    }
    ${agent && html`<${IconButton} icon="erase" label="Erase message" disabled=${!chat.isAtRest} onClick=${() => setDialog('erase')} />`}
    ${usage && html`<small class="usage">${usage}</small>`}
    ${dialog && html`<${DIALOGS[dialog]} chat=${chat} row=${row} onClose=${() => setDialog(null)} />`}
  </div>`;
}
