import { html } from 'htm/preact';
import { useEffect } from 'preact/hooks';
import { catalogue } from '../catalogue.js';
import { lock } from '../lock.js';
import { Banners } from './banners.js';
import { IconButton } from './buttons.js';
import { Composer } from './composer.js';
import { HitElsewhere, OtherBranch } from './out-of-view.js';
import { Transcript } from './transcript.js';
import { useEscapeToStop } from './use-escape-to-stop.js';
import { useObserved } from './use-observed.js';

/** @param {{ chat: import('../chat/chat.js').Chat, inert: boolean, onMenu: () => void, onDialog: import('./app.js').ShowDialog }} props */
export function ChatPane({ chat, inert, onMenu, onDialog }) {
  useObserved(chat);
  useEscapeToStop(chat);
  const title = catalogue.find(chat.name)?.title || (chat.exists ? 'Chat' : 'New chat');
  // The browser's history keeps a page's title, and is not encrypted.
  useEffect(() => void (document.title = lock.hasPassphrase ? 'chatkeep' : `${title} · chatkeep`), [title]);
  const isPaged = chat.loaded && chat.kind === 'service' && chat.pages.exists && !chat.service;
  return html`<main inert=${inert}>
    <header>
      <${IconButton} id="menu" icon="menu" label="Show chats" tone="narrow" onClick=${onMenu} />
      <div><h1 dir="auto">${title}</h1><p id="model-status" class="hint" role="status">${chat.choice.label}</p></div>
      ${isPaged && html`<button type="button" title="Reads the whole chat" onClick=${chat.loadBranches}>Show versions</button>`}
      <${IconButton} icon="setup" label="This chat's setup" disabled=${!catalogue.chats || !chat.loaded} onClick=${() => onDialog('setup')} />
      <button type="button" aria-label="Model settings" onClick=${() => onDialog('model')}>Model</button>
    </header>
    <${Banners}><${HitElsewhere} chat=${chat} /><${OtherBranch} chat=${chat} /><//>
    <${Transcript} key=${chat.name} chat=${chat} />
    <${Composer} chat=${chat} />
  </main>`;
}
