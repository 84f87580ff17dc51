import { html } from 'htm/preact';
import { IconButton, pickFiles } from './buttons.js';
import { isTouch } from './click-guard.js';

const EXAMPLES = [
  { text: 'What is the capital of France?', requireClock: false },
  { text: 'What time is it in Tokyo?', requireClock: true },
];

/**
 * Why Send does nothing, where nothing else on the page says so.
 * @param {import('../chat/chat.js').Chat} chat
 */
function obstacleIn({ snapshot, box }) {
  if (snapshot.pendingApprovals.length > 0) return 'Approve or deny the tool first';
  return box.unanswered.length > 0 ? 'Retry or take back the last message first' : '';
}

/** @param {{ chat: import('../chat/chat.js').Chat, onPickModel: () => void }} props */
export function Composer({ chat, onPickModel }) {
  const { box, unsent } = chat;
  const { canSend } = box;
  const obstacle = obstacleIn(chat);
  const { model, problem } = chat.choice;
  const hasTools = model?.hasTools ?? true;
  const focus = () => document.getElementById('message')?.focus();

  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    focus();
    box.send();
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
    box.attach([...event.clipboardData.files]);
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
    ${chat.loaded && isTrying && !unsent.text && unsent.files.length === 0 && box.questions.length === 0 && !chat.busy && !problem && html`<div class="examples" role="group" aria-label="Examples">${examples}</div>`}
    ${problem && html`<div class="banner" id="no-model"><p>${problem}</p><button type="button" class="primary" onClick=${onPickModel}>Set up a model</button></div>`}
    <form id="composer" onSubmit=${submit}>
      ${files.length > 0 && html`<ul class="chips" aria-label="Attachments">${files}</ul>`}
      ${box.reading.size > 0 && html`<p class="hint">Reading the file…</p>`}
      ${obstacle && unsent.text && html`<p class="hint">${obstacle}.</p>`}
      <textarea id="message" rows="1" aria-label="Message" dir="auto" value=${unsent.text} onKeyDown=${onKeyDown} onPaste=${onPaste}
        placeholder=${obstacle || (chat.isIdle || !chat.loaded ? 'Message' : 'Queue a message')}
        onInput=${(/** @type {{ target: HTMLTextAreaElement }} */ { target }) => chat.compose({ text: target.value })} />
      <div class="bar">
        ${chat.kind === 'service' && html`<${IconButton} icon="attach" label="Attach files" onClick=${() => pickFiles((picked) => box.attach(picked))} />`}
        <span class="spacer">
          ${
            hasTools &&
            html`<label class="check">
            <input type="checkbox" checked=${unsent.requireClock} onChange=${() => chat.compose({ requireClock: !unsent.requireClock })} /> Use the clock tool
          </label>`
          }
        </span>
        ${chat.busy && html`<${IconButton} key="stop" id="stop" icon="stop" label="Stop" tone="stop" onClick=${() => (chat.stop(), focus())} />`}
        <${IconButton} key="send" id="send" type="submit" icon="send" label="Send" tone="primary" disabled=${!canSend} />
      </div>
    </form>
  </div>`;
}
