import { html } from 'htm/preact';
import { useEffect, useState } from 'preact/hooks';
import { catalogue } from '../catalogue.js';
import { linkTo, navigation } from '../navigation.js';
import { notices } from '../notices.js';
import { library } from '../store.js';
import { IconButton } from './buttons.js';

const LISTED = 100;
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' });

/** @param {string} text */
const folded = (text) => text.normalize('NFD').replace(/\p{M}/gu, '').toLowerCase();

/** @param {string} query */
function useHits(query) {
  const [hits, setHits] = useState(/** @type {import('chatkeep/library').SearchHit[] | null} */ (null));
  useEffect(() => {
    let isCurrent = true;
    if (!query.trim()) setHits(null);
    else library.search(query, { limit: 30 }).then((found) => isCurrent && setHits(found), notices.report);
    return () => void (isCurrent = false);
  }, [query, catalogue.chats]);
  return hits;
}

/** @param {{ query: string, onOpen: (name: string, messageId?: string) => void, onOptions: (name: string) => void }} props */
export function ChatList({ query, onOpen, onOptions }) {
  const [limit, setLimit] = useState(LISTED);
  const hits = useHits(query);
  const wanted = folded(query.trim());
  const chats = (catalogue.chats ?? []).filter(({ title }) => !wanted || folded(title).includes(wanted));

  /** @type {(name: string, messageId?: string) => object} */
  const link = (name, messageId) => ({
    href: linkTo(name),
    onClick(/** @type {MouseEvent} */ event) {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      onOpen(name, messageId);
    },
  });

  return html`<div class="lists">
    ${catalogue.chats?.length === 0 && !wanted && html`<p class="note">No chats yet.</p>`}
    ${wanted && chats.length > 0 && html`<h2>Titles</h2>`}
    <ul aria-label="Chats">
      ${chats.slice(0, limit).map(({ name, title, kind, updatedAt }) => html`<li key=${name}>
        <a ...${link(name)} aria-current=${name === navigation.chat.name ? 'page' : undefined}>
          <span class="title">${title || 'Untitled'}</span>
          <small>${kind === 'service' ? 'Agent' : 'Session'} · ${Number.isNaN(+new Date(updatedAt)) ? '' : DAY.format(updatedAt)}</small>
        </a>
        <${IconButton} icon="more" label="Options for ${title}" onClick=${() => onOptions(name)} />
      </li>`)}
    </ul>
    ${chats.length > limit && html`<button type="button" class="paging" onClick=${() => setLimit(limit + LISTED)}>Show more chats</button>`}
    ${wanted && html`
      <h2 aria-live="polite">${hits ? (hits.length > 0 ? 'Messages' : 'No message matches') : 'Searching…'}</h2>
      <ul aria-label="Matching messages">
        ${hits?.map(({ name, messageId, snippet }) => html`<li key="${name} ${messageId}">
          <a ...${link(name, messageId)}><span class="title">${catalogue.find(name)?.title}</span><small class="snippet">${snippet}</small></a>
        </li>`)}
      </ul>`}
  </div>`;
}
