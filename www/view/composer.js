import { html } from 'htm/preact';
import { modelChoice } from '../model/choice.js';
import { IconButton, pickFiles } from './buttons.js';

const EXAMPLES = [
  { text: 'What is the capital of France?', requireClock: false },
  { text: 'What time is it in Tokyo?', requireClock: true },
];

/** @param {{ chat: import('../chat/chat.js').Chat }} props */
export function Composer({ chat }) {
  const canSend = chat.isAtRest && modelChoice.model !== undefined;
  const focus = () => document.getElementById('message')?.focus();

  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    focus();
    if (modelChoice.model) chat.send();
  }

  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    if (event.key === 'Escape' && chat.busy) chat.stop();
    if (event.key === 'Enter' && !event.shiftKey && !event.isComposing) submit(event);
  }

  /** @param {ClipboardEvent} event */
  function onPaste(event) {
    // Office programs put a picture of the text beside it.
    if (!event.clipboardData?.files.length || event.clipboardData.types.includes('text/rtf')) return;
    event.preventDefault();
    chat.attach([...event.clipboardData.files]);
  }

  const examples = EXAMPLES.map((example) => {
    /** @param {Event} event */
    function ask(event) {
      chat.compose(example);
      submit(event);
    }
    return html`<button type="button" disabled=${!canSend} onClick=${ask}>${example.text}</button>`;
  });
  const files = chat.files.map(
    (file, at) => html`<li>${file.name}<${IconButton} icon="close" label="Remove ${file.name}"
      onClick=${() => chat.compose({ files: chat.files.toSpliced(at, 1) })} /></li>`,
  );
  return html`<div class="column">
    ${chat.loaded && chat.messages.length < 3 && !chat.text && html`<div class="examples" role="group" aria-label="Examples">${examples}</div>`}
    <form id="composer" onSubmit=${submit}>
      ${files.length > 0 && html`<ul aria-label="Attachments">${files}</ul>`}
      <textarea id="message" rows="1" aria-label="Message" value=${chat.text} onKeyDown=${onKeyDown} onPaste=${onPaste}
        placeholder=${chat.approvals.length > 0 ? 'Approve or deny the tool first' : 'Message'}
        onInput=${(/** @type {{ target: HTMLTextAreaElement }} */ { target }) => chat.compose({ text: target.value })} />
      <div class="bar">
        ${chat.kind === 'service' && html`<${IconButton} icon="attach" label="Attach files" onClick=${() => pickFiles((picked) => chat.attach(picked))} />`}
        <label><input type="checkbox" checked=${chat.requireClock} onChange=${() => chat.compose({ requireClock: !chat.requireClock })} /> Use the clock tool</label>
        ${chat.busy
          ? html`<${IconButton} key="stop" id="stop" icon="stop" label="Stop" tone="primary" onClick=${() => (chat.stop(), focus())} />`
          : html`<${IconButton} key="send" id="send" type="submit" icon="send" label="Send" tone="primary" disabled=${!canSend} />`}
      </div>
    </form>
  </div>`;
}
