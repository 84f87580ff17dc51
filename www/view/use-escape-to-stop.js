import { useLayoutEffect } from 'preact/hooks';

/** Where Escape means something else. */
const TAKEN = 'dialog[open], .drawer, #search:focus, .editor:focus-within';

/** @param {import('../chat/chat.js').Chat} chat */
export function useEscapeToStop(chat) {
  useLayoutEffect(() => {
    /** @param {KeyboardEvent} event */
    function onKeyDown({ key, isComposing }) {
      if (key === 'Escape' && !isComposing && chat.busy && !document.querySelector(TAKEN)) chat.stop();
    }
    // Captured, since another listener may close what has taken the key.
    addEventListener('keydown', onKeyDown, { capture: true });
    return () => removeEventListener('keydown', onKeyDown, { capture: true });
  }, [chat]);
}
