import { html } from 'htm/preact';
import { catalogue, titleOf } from '../catalogue.js';
import { Banners } from './banners.js';
import { IconButton } from './buttons.js';
import { Composer } from './composer.js';
import { HitElsewhere, OtherBranch } from './out-of-view.js';
import { Transcript } from './transcript.js';
import { useEscapeToStop } from './use-escape-to-stop.js';
import { useObserved } from './use-observed.js';
import { counted, tokensText } from './wording.js';

/** @param {{ chat: import('../chat/chat.js').Chat, inert: boolean, onMenu: () => void, onDialog: import('./app.js').ShowDialog }} props */
export function ChatPane({ chat, inert, onMenu, onDialog }) {
  useObserved(chat);
  useEscapeToStop(chat);
  const listed = catalogue.find(chat.name);
  const title = listed ? titleOf(listed) : chat.exists ? 'Chat' : 'New chat';
  const usage = listed?.usage.requests ? listed.usage : undefined;
  return html`<main inert=${inert}>
    <header>
      <${IconButton} id="menu" icon="menu" label="Show chats" tone="narrow" onClick=${onMenu} />
      <div><h1 dir="auto">${title}</h1><p id="model-status" class="hint" role="status">${chat.choice.label}</p></div>
      ${usage && html`<p id="usage" class="hint">${counted(usage.requests, 'request')}${usage.inputTokens > 0 && ` · ${tokensText(usage)}`}</p>`}
      <${IconButton} icon="setup" label="This chat's setup" disabled=${!catalogue.chats || !chat.loaded} onClick=${() => onDialog('setup')} />
      <button type="button" aria-label="Model settings" onClick=${() => onDialog('model')}>Model</button>
    </header>
    <${Banners}><${HitElsewhere} chat=${chat} /><${OtherBranch} chat=${chat} /><//>
    <${Transcript} key=${chat.name} chat=${chat} />
    <${Composer} chat=${chat} onPickModel=${() => onDialog('model')} />
  </main>`;
}
