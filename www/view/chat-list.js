import { html } from 'htm/preact';
import { useState } from 'preact/hooks';
import { catalogue } from '../catalogue.js';
import { drafts } from '../drafts.js';
import { liveTurns } from '../live-turns.js';
import { navigation } from '../navigation.js';
import { trash } from '../trash.js';
import { IconButton } from './buttons.js';
import { chatLink, dayOf } from './chat-link.js';
import { Hits } from './hits.js';

const LISTED = 100;

/** @param {string} text */
const folded = (text) => text.normalize('NFD').replace(/\p{M}/gu, '').toLowerCase();

/**
 * What its owner should know of a chat that is out of view.
 * @param {string} name
 */
function signOf(name) {
  const { text, files, edits, prompt, question, isInTurn, problem } = drafts.get(name);
  if (liveTurns.has(name)) return 'Answering…';
  if (problem) return 'Failed';
  if (question || isInTurn) return 'Not answered';
  return text.trim() || files.length > 0 || Object.keys(edits).length > 0 || prompt !== null ? 'Draft' : '';
}

/** @param {{ query: string, onOpen: import('./chat-link.js').Open, onOptions: (name: string) => void }} props */
export function ChatList({ query, onOpen, onOptions }) {
  const [limit, setLimit] = useState(LISTED);
  const wanted = folded(query.trim());
  const all = (catalogue.chats ?? []).filter(({ name }) => !trash.has(name));
  const chats = all
    .filter(({ title }) => !wanted || folded(title).includes(wanted))
    .sort((a, b) => Number(!a.metadata.pinned) - Number(!b.metadata.pinned));
  const current = navigation.chat.name;
  // A chat is stored with its first message, so until then only its draft leads back to it.
  const begun =
    catalogue.chats && !wanted
      ? drafts.names.filter((name) => name !== current && !trash.has(name) && signOf(name) && !catalogue.find(name))
      : [];

  return html`<div class="lists">
    ${catalogue.chats && all.length + begun.length === 0 && !wanted && html`<p class="note">No chats yet.</p>`}
    ${
      begun.length > 0 &&
      html`<ul aria-label="Drafts">
      ${begun.map((name) => {
        const { text, files, question } = drafts.get(name);
        const title = (question?.text || text).trim().slice(0, 80) || files[0]?.name || 'Untitled';
        return html`<li key=${name}>
          <a ...${chatLink(onOpen, name)}><span class="title" dir="auto">${title}</span><small class="sign">${signOf(name)}</small></a>
        </li>`;
      })}
    </ul>`
    }
    ${wanted && chats.length > 0 && html`<h2>Titles</h2>`}
    <ul aria-label="Chats">
      ${chats.slice(0, limit).map(
        ({ name, title, kind, updatedAt, metadata }) => html`<li key=${name}>
        <a ...${chatLink(onOpen, name)} aria-current=${name === current ? 'page' : undefined}>
          <span class="title" dir="auto">${title || 'Untitled'}</span>
          <small>
            ${[metadata.pinned && 'Pinned', kind === 'service' ? 'Agent' : 'Session', dayOf(updatedAt)].filter(Boolean).join(' · ')}
            ${name !== current && signOf(name) && html` · <span class="sign">${signOf(name)}</span>`}
          </small>
        </a>
        <${IconButton} icon="more" label="Options for ${title}" onClick=${() => onOptions(name)} />
      </li>`,
      )}
    </ul>
    ${chats.length > limit && html`<button type="button" class="paging" onClick=${() => setLimit(limit + LISTED)}>Show more chats</button>`}
    ${wanted && html`<${Hits} query=${query} onOpen=${onOpen} />`}
  </div>`;
}
