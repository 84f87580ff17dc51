import { html } from 'htm/preact';

const KINDS = [
  {
    kind: /** @type {const} */ ('service'),
    name: 'Agent',
    about: 'Keeps everything: branches, attachments, and tools that ask first.',
  },
  {
    kind: /** @type {const} */ ('session'),
    name: 'Session',
    about: 'Keeps only what you read, one whole turn at a time.',
  },
];

/** @param {{ chat: import('../chat/chat.js').Chat }} props */
export function Welcome({ chat }) {
  return html`<div class="welcome">
    <h2>What is on your mind?</h2>
    <p>Your chats are stored in this browser. Drop an export from ChatGPT, Claude or another app here to bring your history along.</p>
    <div class="kinds" role="radiogroup" aria-label="Kind of chat">
      ${KINDS.map(
        ({ kind, name, about }) => html`<label>
          <input type="radio" name="kind" checked=${chat.kind === kind} disabled=${kind === 'session' && chat.unsent.files.length > 0}
            onChange=${() => chat.compose({ kind })} />
          <strong>${name}</strong> <span>${about}</span>
        </label>`,
      )}
    </div>
  </div>`;
}
