import { html } from 'htm/preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { IconButton } from './buttons.js';

/** @param {{ title: string, onClose: () => void, children: unknown }} props */
export function Dialog({ title, onClose, children }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => {
    const [opener, element] = [document.activeElement, dialog.current];
    element?.showModal();
    return () => {
      // If the browser closed it, the browser gave the focus back then, and it may have moved on since.
      if (element?.open) queueMicrotask(() => opener instanceof HTMLElement && opener.isConnected && opener.focus());
    };
  }, []);
  return html`<dialog ref=${dialog} aria-label=${title} onClose=${onClose}>
    <h2>${title}</h2>
    ${children}
    <${IconButton} icon="close" label="Close" tone="close" onClick=${onClose} />
  </dialog>`;
}
