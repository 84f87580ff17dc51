import { html } from 'htm/preact';
import { IconButton, pickFiles } from './buttons.js';
import { isTouch } from './click-guard.js';

const EXAMPLES = [
  { text: 'What is the capital of France?', requireClock: false },
  { text: 'What time is it in Tokyo?', requireClock: true },
];

/** @param {{ chat: import('../chat/chat.js').Chat }} props */
export function Composer({ chat }) {
  const { canSend, unsent } = chat;
  const { model, problem } = chat.choice;
  const hasTools = model?.hasTools ?? true;
  const focus = () => document.getElementById('message')?.focus();

  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    focus();
    chat.send();
  }

  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    // A touch keyboard has no Shift-Enter, so there Enter breaks the line.
    const sends = isTouch() ? event.ctrlKey || event.metaKey : !event.shiftKey;
    if (event.key === 'Enter' && sends && !event.isComposing) submit(event);
  }

  /** @param {ClipboardEvent} event */
  function onPaste(event) {
    // Office programs put a picture of the text beside it.
    if (!event.clipboardData?.files.length || event.clipboardData.types.includes('text/rtf')) return;
    event.preventDefault();
    chat.attach([...event.clipboardData.files]);
  }

  const examples = EXAMPLES.filter(({ requireClock }) => hasTools || !requireClock).map((example) => {
    /** @param {Event} event */
    function ask(event) {
      chat.compose(example);
      submit(event);
    }
    return html`<button type="button" disabled=${!canSend} onClick=${ask}>${example.text}</button>`;
  });
  const files = unsent.files.map(
    (file, at) => html`<li>${file.name}<${IconButton} icon="close" label="Remove ${file.name}"
      onClick=${() => chat.compose({ files: unsent.files.toSpliced(at, 1) })} /></li>`,
  );
  // They stay for someone who has only tried one of them.
  const isTrying =
    chat.messages.length < 3 &&
    chat.messages.every(({ role, content }) => role !== 'user' || EXAMPLES.some(({ text }) => text === content));
  return html`<div class="column composing">
    ${chat.loaded && isTrying && !unsent.text && unsent.files.length === 0 && !unsent.question && !chat.busy && html`<div class="examples" role="group" aria-label="Examples">${examples}</div>`}
    ${problem && html`<p class="banner" id="no-model">${problem}</p>`}
    <form id="composer" onSubmit=${submit}>
      ${files.length > 0 && html`<ul class="chips" aria-label="Attachments">${files}</ul>`}
      ${chat.attaching > 0 && html`<p class="hint">Reading the file…</p>`}
      <textarea id="message" rows="1" aria-label="Message" dir="auto" value=${unsent.text} onKeyDown=${onKeyDown} onPaste=${onPaste}
        placeholder=${chat.approvals.length > 0 ? 'Approve or deny the tool first' : 'Message'}
        onInput=${(/** @type {{ target: HTMLTextAreaElement }} */ { target }) => chat.compose({ text: target.value })} />
      <div class="bar">
        ${chat.kind === 'service' && html`<${IconButton} icon="attach" label="Attach files" onClick=${() => pickFiles((picked) => chat.attach(picked))} />`}
        <span class="spacer">
          ${
            hasTools &&
            html`<label class="check">
            <input type="checkbox" checked=${unsent.requireClock} onChange=${() => chat.compose({ requireClock: !unsent.requireClock })} /> Use the clock tool
          </label>`
          }
        </span>
        ${
          chat.busy
            ? html`<${IconButton} key="stop" id="stop" icon="stop" label="Stop" tone="primary" onClick=${() => (chat.stop(), focus())} />`
            : html`<${IconButton} key="send" id="send" type="submit" icon="send" label="Send" tone="primary" disabled=${!canSend} />`
        }
      </div>
    </form>
  </div>`;
}
