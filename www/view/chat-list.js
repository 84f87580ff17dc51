import { html } from 'htm/preact';
import { useState } from 'preact/hooks';
import { catalogue, titleOf } from '../catalogue.js';
import { holdsWork, titleOfDraft } from '../draft.js';
import { drafts } from '../drafts.js';
import { navigation } from '../navigation.js';
import { trash } from '../trash.js';
import { IconButton } from './buttons.js';
import { chatLink, dayOf } from './chat-link.js';
import { Hits } from './hits.js';

const LISTED = 100;
const SIGNS = new Map([
  ['answering', 'Answering…'],
  ['approval', 'Needs approval'],
  ['pending', 'Waiting for sync'],
]);

/** @param {string} text */
const folded = (text) => text.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();

/**
 * What its owner should know of a chat that is out of view.
 * @param {string} name
 * @param {import('chatkeep/library').ChatStatus} [status]
 */
function signOf(name, status = 'idle') {
  const draft = drafts.get(name);
  if (SIGNS.has(status)) return SIGNS.get(status);
  if (draft.problem) return 'Failed';
  // A session's first turn has no chat in the list yet, whose status would tell.
  if (navigation.isAnswering(name)) return SIGNS.get('answering');
  if (draft.isInTurn || Object.keys(draft.questions).length > 0) return 'Not answered';
  if (status === 'interrupted') return 'Interrupted';
  return holdsWork(draft) ? 'Draft' : '';
}

/** @param {string} name */
const draftTitle = (name) => titleOfDraft(drafts.get(name));

/**
 * A chat is stored with its first message, so until then only its draft leads back to it.
 * @param {{ onOpen: import('./chat-link.js').Open, names: string[] }} props
 */
function Drafts({ names, onOpen }) {
  return html`<ul aria-label="Drafts">
    ${names.map(
      (name) => html`<li key=${name}>
      <a ...${chatLink(onOpen, name)}><span class="title" dir="auto">${draftTitle(name)}</span><small class="sign">${signOf(name)}</small></a>
      <${IconButton} icon="erase" label="Delete the draft ${draftTitle(name)}" onClick=${() => trash.add(name)} />
    </li>`,
    )}
  </ul>`;
}

/** @param {{ search: import('./search-box.js').Search, onOpen: import('./chat-link.js').Open, onOptions: (name: string) => void }} props */
export function ChatList({ search, onOpen, onOptions }) {
  const [limit, setLimit] = useState(LISTED);
  const words = folded(search.query)
    .split(/[\s"]+/)
    .filter(Boolean);
  const isSearching = search.query.trim() !== '';
  const { from = -Infinity, to = Infinity } = search;
  /** @param {import('../catalogue.js').ListedChat} chat */
  const matches = (chat) =>
    chat.updatedAt >= from && chat.updatedAt <= to && words.every((word) => folded(titleOf(chat)).includes(word));
  const all = (catalogue.chats ?? []).filter(({ name }) => !trash.has(name));
  const chats = (isSearching ? all.filter(matches) : all).sort(
    (a, b) => Number(!a.metadata.pinned) - Number(!b.metadata.pinned),
  );
  const current = navigation.chat.name;
  const begun = (catalogue.chats && !isSearching ? drafts.names : []).filter(
    (name) => name !== current && !trash.has(name) && holdsWork(drafts.get(name)) && !catalogue.find(name),
  );

  return html`<div class="lists">
    ${catalogue.chats && all.length + begun.length === 0 && !isSearching && html`<p class="note">No chats yet.</p>`}
    ${begun.length > 0 && html`<${Drafts} names=${begun} onOpen=${onOpen} />`}
    ${isSearching && chats.length > 0 && html`<h2>Titles</h2>`}
    <ul aria-label="Chats">
      ${chats.slice(0, limit).map((chat) => {
        const { name, kind, updatedAt, metadata, status } = chat;
        const sign = name !== current && signOf(name, status);
        return html`<li key=${name}>
          <a ...${chatLink(onOpen, name)} aria-current=${name === current ? 'page' : undefined}>
            <span class="title" dir="auto">${titleOf(chat)}</span>
            <small>
              ${[metadata.pinned && 'Pinned', kind === 'service' ? 'Agent' : 'Session', dayOf(updatedAt)].filter(Boolean).join(' · ')}
              ${sign && html` · <span class="sign">${sign}</span>`}
            </small>
          </a>
          <${IconButton} icon="more" label="Options for ${titleOf(chat)}" onClick=${() => onOptions(name)} />
        </li>`;
      })}
    </ul>
    ${chats.length > limit && html`<button type="button" class="paging" onClick=${() => setLimit(limit + LISTED)}>Show more chats</button>`}
    ${isSearching && html`<${Hits} search=${search} onOpen=${onOpen} />`}
  </div>`;
}
