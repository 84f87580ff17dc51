import { isTouch } from './click-guard.js';

/** @param {string} id */
export const focusSoon = (id) =>
  requestAnimationFrame(() => document.getElementById(id)?.focus({ preventScroll: true }));

/** On a touch screen, the message box would bring up the keyboard over the chat. */
export const focusChat = () =>
  document.getElementById(isTouch() ? 'scroller' : 'message')?.focus({ preventScroll: true });

/** When the control that has the focus goes away or is disabled, the keyboard carries on in the chat. */
export function keepFocus() {
  /** @type {Element | null} */
  let focused = null;
  addEventListener('focusin', () => (focused = document.activeElement));
  addEventListener('pointerdown', () => (focused = null));
  new MutationObserver(() => {
    const isGone = focused && (!focused.isConnected || focused.matches(':disabled'));
    if (isGone && [document.body, focused].includes(document.activeElement)) focusChat();
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ['disabled'] });
}
