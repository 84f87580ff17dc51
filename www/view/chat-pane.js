import { html } from 'htm/preact';
import { useEffect } from 'preact/hooks';
import { catalogue } from '../catalogue.js';
import { modelChoice } from '../model/choice.js';
import { Banners } from './banners.js';
import { IconButton } from './buttons.js';
import { Composer } from './composer.js';
import { Transcript } from './transcript.js';
import { useObserved } from './use-observed.js';

/** @param {{ chat: import('../chat/chat.js').Chat, inert: boolean, onMenu: () => void, onSettings: () => void }} props */
export function ChatPane({ chat, inert, onMenu, onSettings }) {
  useObserved(chat);
  const title = catalogue.find(chat.name)?.title || (chat.pages.exists ? 'Chat' : 'New chat');
  useEffect(() => void (document.title = `${title} · chatkeep`), [title]);
  const isPaged = chat.loaded && chat.kind === 'service' && chat.pages.exists && !chat.service;
  return html`<main inert=${inert}>
    <header>
      <${IconButton} id="menu" icon="menu" label="Show chats" tone="narrow" onClick=${onMenu} />
      <div><h1>${title}</h1><p id="model-status" class="hint" role="status">${modelChoice.status}</p></div>
      ${isPaged && html`<button type="button" title="Reads the whole chat" onClick=${chat.loadBranches}>Show versions</button>`}
      <button type="button" aria-label="Model settings" onClick=${onSettings}>Model</button>
    </header>
    <${Banners} />
    <${Transcript} key=${chat.name} chat=${chat} />
    <${Composer} chat=${chat} />
  </main>`;
}
