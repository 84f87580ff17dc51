import { html } from 'htm/preact';
import { useEffect, useState } from 'preact/hooks';
import { catalogue, titleOf } from '../catalogue.js';
import { notices } from '../notices.js';
import { library } from '../store.js';
import { trash } from '../trash.js';
import { chatLink, dayOf, targetOf } from './chat-link.js';
import { Snippet } from './snippet.js';

const PAGE = 30;

/** @param {import('chatkeep/library').SearchHit} hit */
function sourceOf({ attachment, tool, inTitle }) {
  const source = attachment ?? (tool && `a call to ${tool}`) ?? (inTitle && 'the title');
  return source && ` · in ${source}`;
}

/** @param {{ search: import('./search-box.js').Search, onOpen: import('./chat-link.js').Open }} props */
export function Hits({ search: { query, from, to }, onOpen }) {
  const [asked, setAsked] = useState({ query, limit: PAGE });
  const limit = asked.query === query ? asked.limit : PAGE;
  const [found, setFound] = useState(
    /** @type {{ hits: import('chatkeep/library').SearchHit[], hasMore: boolean } | null} */ (null),
  );
  useEffect(() => {
    let isCurrent = true;
    library
      .search(query, { from, to, limit: limit + 1 })
      .then(
        (hits) => isCurrent && setFound({ hits: hits.slice(0, limit), hasMore: hits.length > limit }),
        notices.report,
      );
    return () => void (isCurrent = false);
  }, [query, from, to, limit, catalogue.chats]);

  const hits = found?.hits.filter(({ name }) => !trash.has(name));
  const heading = found?.hasMore ? `The best ${hits?.length} messages` : 'Messages';
  return html`
    <h2 aria-live="polite">${hits ? (hits.length > 0 ? heading : 'No message matches') : 'Searching…'}</h2>
    <ul aria-label="Matching messages">
      ${hits?.map(
        (hit) => html`<li key="${hit.name} ${hit.messageId}">
        <a ...${chatLink(onOpen, hit.name, targetOf(hit))}>
          <span class="title" dir="auto">${titleOf(hit)}</span>
          <${Snippet} hit=${hit} />
          <small>${dayOf(hit.createdAt)}${sourceOf(hit)}</small>
        </a>
      </li>`,
      )}
    </ul>
    ${found?.hasMore && html`<button type="button" class="paging" onClick=${() => setAsked({ query, limit: limit + PAGE })}>Show more messages</button>`}`;
}
