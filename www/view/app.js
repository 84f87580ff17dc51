import { html } from 'htm/preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { catalogue } from '../catalogue.js';
import { modelChoice } from '../model/choice.js';
import { navigation } from '../navigation.js';
import { ChatOptions } from './chat-options.js';
import { ChatPane } from './chat-pane.js';
import { ModelSettings } from './model-settings.js';
import { Sidebar } from './sidebar.js';
import { useFileDrop } from './use-file-drop.js';
import { useObserved } from './use-observed.js';

/** Where the sidebar is a drawer. The style sheet has the same width. */
const NARROW = matchMedia('(max-width: 48rem)');

/** @param {string} id */
const focusSoon = (id) => requestAnimationFrame(() => document.getElementById(id)?.focus());

export function App() {
  useObserved(catalogue);
  useObserved(modelChoice);
  useObserved(navigation);
  const dragging = useFileDrop();
  const [drawer, setDrawer] = useState(false);
  const [settings, setSettings] = useState(false);
  const [optionsFor, setOptionsFor] = useState('');
  const summary = catalogue.find(optionsFor);

  useLayoutEffect(() => {
    if (modelChoice.problem) setSettings(true);
  }, [modelChoice.problem]);

  useLayoutEffect(() => {
    NARROW.addEventListener('change', () => setDrawer(false));
    addEventListener('keydown', (event) => {
      if (event.key !== 'k' || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      setDrawer(NARROW.matches);
      focusSoon('search');
    });
  }, []);

  /** @type {(name?: string, messageId?: string) => void} */
  function open(name, messageId) {
    setDrawer(false);
    navigation.go(name, messageId);
    // On a phone, the composer would bring up the keyboard over the chat.
    if (!messageId) focusSoon(name && NARROW.matches ? 'scroller' : 'message');
  }

  /** @param {boolean} isOpen */
  function showDrawer(isOpen) {
    if (isOpen !== drawer) focusSoon(isOpen ? 'new-chat' : 'menu');
    setDrawer(isOpen);
  }

  return html`<div class="app ${drawer ? 'drawer' : ''}">
    <button type="button" class="skip" onClick=${() => focusSoon('message')}>Skip to the message box</button>
    <${Sidebar} onOpen=${open} onOptions=${setOptionsFor} onClose=${() => showDrawer(false)} />
    ${drawer && html`<div class="scrim" onClick=${() => showDrawer(false)} />`}
    <${ChatPane} chat=${navigation.chat} inert=${drawer} onMenu=${() => showDrawer(true)} onSettings=${() => setSettings(true)} />
    ${settings && html`<${ModelSettings} onClose=${() => setSettings(false)} />`}
    ${summary && html`<${ChatOptions} summary=${summary} onClose=${() => (setOptionsFor(''), setDrawer(false))} />`}
    ${dragging && html`<p class="dropping">Drop an export to import it, or an image or a text file to attach it</p>`}
  </div>`;
}
