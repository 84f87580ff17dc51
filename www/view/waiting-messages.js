// The user's messages that are not in the chat yet.

import { html } from 'htm/preact';
import { notices } from '../notices.js';

/** @typedef {import('../chat/chat.js').Chat} Chat */

/** @param {{ text: string, files: readonly { name: string }[], label?: string, children?: unknown }} props */
function WaitingMessage({ text, files, label, children }) {
  return html`<div class="row user ${label ? 'queued' : ''}" role=${label && 'group'} aria-label=${label && 'Queued message'}>
    ${files.length > 0 && html`<small>${files.map(({ name }) => name).join(', ')}</small>`}
    ${text && html`<p class="content" dir="auto">${text}</p>`}
    ${label && html`<div class="bar"><small>${label}</small>${children}</div>`}
  </div>`;
}

/** @param {{ disabled?: boolean, action: () => unknown }} props */
const Withdraw = ({ disabled, action }) =>
  html`<button type="button" disabled=${disabled} title="Put it back in the message box" onClick=${() => notices.during('Withdrawing…', action)}>Withdraw</button>`;

/**
 * The messages that are being answered, or were not, and so go before the reply under way.
 * @param {Chat} chat
 */
export const sentMessages = (chat) =>
  chat.box.questions
    .filter(({ isQueued, isAbandoned }) => !isQueued || isAbandoned)
    .map(({ id, text, files }) => html`<${WaitingMessage} key=${id} text=${text} files=${files} />`);

/**
 * The messages that wait for the reply under way. An agent queues them itself, and a session's wait in the outbox.
 * @param {Chat} chat
 */
export function queuedMessages(chat) {
  const { agent, box } = chat;
  const inService = chat.snapshot.queued.map(
    (message) => html`<${WaitingMessage} key=${message.id} text=${message.content} files=${message.attachments ?? []}
      label=${message.steers ? 'Joins this turn at its next step' : 'Queued'}>
      ${chat.busy && !message.steers && html`<button type="button" title="The model sees it at its next step, such as after a tool" onClick=${() => agent?.steer(message.id)}>Steer</button>`}
      <${Withdraw} disabled=${chat.snapshot.status === 'elsewhere'} action=${() => agent?.withdraw(message)} />
    <//>`,
  );
  const inOutbox = box.questions
    .filter(({ isQueued, isAbandoned }) => isQueued && !isAbandoned)
    .map(
      ({ id, text, files }) => html`<${WaitingMessage} key=${id} text=${text} files=${files} label="Queued">
        ${!agent && html`<${Withdraw} action=${() => box.takeBack([id])} />`}
      <//>`,
    );
  return [...inService, ...inOutbox];
}
