import { html } from 'htm/preact';
import { useEffect, useState } from 'preact/hooks';
import { catalogue, titleOf } from '../catalogue.js';
import { navigation } from '../navigation.js';
import { library } from '../store.js';
import { trash } from '../trash.js';
import { chatLink, targetOf } from './chat-link.js';
import { Snippet } from './snippet.js';

/** The same query ranks the recalled messages well within this many hits of their own chats. */
const HITS = 100;

/** @type {import('./chat-link.js').Open} */
const open = (name, hit) => navigation.go(name, hit);

/**
 * Links to the messages that a model was shown. The chat stores only references, so their words are looked up again.
 * @param {{ query: string, sources: import('chatkeep/library').Recalled[] }} props
 */
export function Recalled({ query, sources }) {
  const [hits, setHits] = useState(/** @type {import('chatkeep/library').SearchHit[]} */ ([]));
  useEffect(() => {
    const names = sources.map(({ name }) => name);
    // Without the words, the links still lead to the messages.
    library.search(query, { names, match: 'any', limit: HITS }).then(setHits, () => setHits([]));
  }, [query, sources]);
  if (sources.length === 0) return html`<p class="hint">Nothing was found in your other chats.</p>`;
  return html`<ul class="recalled" aria-label="Recalled passages">
    ${sources.map(({ name, messageId }) => {
      const chat = catalogue.find(name);
      if (!chat || trash.has(name)) return html`<li class="hint">A passage of a chat that has been deleted</li>`;
      const hit = hits.find((hit) => hit.name === name && hit.messageId === messageId && !hit.inTitle);
      return html`<li><a ...${chatLink(open, name, hit ? targetOf(hit) : { id: messageId, words: [] })}>
        <span class="title" dir="auto">${titleOf(chat)}</span>${hit && html`<${Snippet} hit=${hit} />`}
      </a></li>`;
    })}
  </ul>`;
}
