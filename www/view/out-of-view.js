import { html } from 'htm/preact';
import { useState } from 'preact/hooks';
import { notices } from '../notices.js';
import { CopyButton, IconButton } from './buttons.js';

/** @typedef {{ chat: import('../chat/chat.js').Chat }} Props */

/**
 * Offers the branch of a message that was sought.
 * @param {Props} props
 */
export function HitElsewhere({ chat }) {
  const { finder } = chat;
  return html`<div aria-live="polite">
    ${
      finder.isElsewhere &&
      html`<div class="banner">
      <p>The message that you found is in another version of this chat.${chat.isIdle ? '' : ' You can go there when the reply has ended.'}</p>
      <button type="button" disabled=${!chat.isIdle} onClick=${() => notices.during('Opening that version…', () => finder.switchOver())}>Show it</button>
      <${IconButton} icon="close" label="Stay in this version" onClick=${finder.leave} />
    </div>`
    }
  </div>`;
}

/**
 * Offers the branch on which another device has gone on.
 * @param {Props} props
 */
export function OtherBranch({ chat }) {
  const [dismissed, setDismissed] = useState('');
  const other = chat.snapshot.otherBranch;
  return html`<div aria-live="polite">
    ${
      other &&
      other !== dismissed &&
      html`<div class="banner">
      <p>Another device has gone on in another version of this chat.</p>
      <button type="button" disabled=${!chat.isIdle} onClick=${() => notices.during('Opening that version…', () => chat.agent?.switchBranch(other))}>Show that version</button>
      <${IconButton} icon="close" label="Keep this version" onClick=${() => setDismissed(other)} />
    </div>`
    }
  </div>`;
}

/**
 * The open edits whose messages are on another branch, on a page that has not been read, or erased.
 * @param {Props} props
 */
export function EditsElsewhere({ chat }) {
  // An edit that is being sent loses its message a moment before it closes.
  const edits = chat.isIdle ? Object.entries(chat.unsent.edits) : [];
  return edits
    .filter(([id]) => !chat.messages.some((message) => message.id === id))
    .map(
      ([id, { text }]) => html`<div class="banner" key=${id} role="group" aria-label="Unsent edit">
      <div>
        <small>You have an unsent edit of a message that is not shown here.</small>
        <p class="excerpt" dir="auto">${text}</p>
      </div>
      <${CopyButton} text=${text} label="Copy the edit" />
      <button type="button" onClick=${() => chat.compose({ edits: { [id]: null } })}>Discard</button>
      <button type="button" onClick=${() => notices.during('Finding the message…', () => chat.finder.seek({ id }))}>Go to the edit</button>
    </div>`,
    );
}
