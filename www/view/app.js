import { html } from 'htm/preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { catalogue } from '../catalogue.js';
import { drafts } from '../drafts.js';
import { OFFERED, modelChoice } from '../model/choice.js';
import { navigation } from '../navigation.js';
import { ChatOptions } from './chat-options.js';
import { ChatPane } from './chat-pane.js';
import { ChatSetup } from './chat-setup.js';
import { focusChat, focusSoon } from './focus.js';
import { LockSettings } from './lock-settings.js';
import { ModelSettings } from './model-settings.js';
import { Sidebar } from './sidebar.js';
import { RecoveryKey } from './sync-keys.js';
import { SyncSettings } from './sync-settings.js';
import { useFileDrop } from './use-file-drop.js';
import { useObserved } from './use-observed.js';

/** Where the sidebar is a drawer. The style sheet has the same width. */
const NARROW = matchMedia('(max-width: 48rem)');

const DIALOGS = { model: ModelSettings, setup: ChatSetup, lock: LockSettings, sync: SyncSettings };
/** @typedef {(name: keyof typeof DIALOGS) => void} ShowDialog */

export function App() {
  for (const source of [catalogue, drafts, modelChoice, navigation]) useObserved(source);
  const { chat } = navigation;
  const dragging = useFileDrop();
  const [drawer, setDrawer] = useState(false);
  const [dialog, setDialog] = useState(/** @type {keyof typeof DIALOGS | null} */ (null));
  const [optionsFor, setOptionsFor] = useState('');
  const summary = catalogue.find(optionsFor);

  // Only at the start. Later it would take the keyboard from someone who is reading or typing.
  const { model, problem } = modelChoice.for(chat.metadata);
  const isModelKnown = catalogue.chats !== null && (model ?? problem) !== undefined;
  const [wasModelKnown, setModelKnown] = useState(false);
  useLayoutEffect(() => {
    if (!isModelKnown || wasModelKnown) return;
    setModelKnown(true);
    // A first visit to a host that offers no model shows the welcome, which leads to the settings.
    const isFirstVisit = modelChoice.inForce({}).endpoint === OFFERED && modelChoice.offer.state === 'none';
    if (!isFirstVisit && modelChoice.for({}).problem && problem) setDialog((open) => open ?? 'model');
  }, [isModelKnown]);

  useLayoutEffect(() => {
    NARROW.addEventListener('change', () => setDrawer(false));
    navigation.subscribe(() => setDrawer(false));
    addEventListener('popstate', () => (setDialog(null), setOptionsFor('')));
    addEventListener('keydown', (event) => {
      if (event.key !== 'k' || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      setDrawer(NARROW.matches);
      focusSoon('search');
    });
  }, []);

  /** @type {typeof navigation.go} */
  function open(name, hit) {
    navigation.go(name, hit);
    if (!hit) requestAnimationFrame(focusChat);
  }

  /** @param {boolean} isOpen */
  function showDrawer(isOpen) {
    if (isOpen !== drawer) focusSoon(isOpen ? 'new-chat' : 'menu');
    setDrawer(isOpen);
  }

  return html`<div class="app ${drawer ? 'drawer' : ''}">
    <button type="button" class="skip" onClick=${() => focusSoon('message')}>Skip to the message box</button>
    <${Sidebar} onOpen=${open} onOptions=${setOptionsFor} onDialog=${setDialog} onClose=${() => showDrawer(false)} />
    ${drawer && html`<div class="scrim" onClick=${() => showDrawer(false)} />`}
    <${ChatPane} chat=${chat} inert=${drawer} onMenu=${() => showDrawer(true)} onDialog=${setDialog} />
    ${dialog && html`<${DIALOGS[dialog]} chat=${chat} onClose=${() => setDialog(null)} />`}
    ${summary && html`<${ChatOptions} summary=${summary} onClose=${() => (setOptionsFor(''), setDrawer(false))} />`}
    <${RecoveryKey} />
    ${dragging && html`<p class="dropping">Drop an export to import it, or an image, a PDF or a text file to attach it</p>`}
  </div>`;
}
