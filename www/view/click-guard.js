/** A touch screen does not count taps, so two this close are taken for a double one. */
const TAP = { ms: 400, pixels: 24 };

/**
 * A click may put another control under the pointer, so the second of a double click does nothing. A button
 * with `data-repeats` takes it if the first was on one with the same value.
 */
export function guardClicks() {
  /** @type {{ event: MouseEvent, control: Element | null } | undefined} */
  let first;
  /** @param {Event} event */
  function ignore(event) {
    event.preventDefault();
    event.stopPropagation();
  }

  /** @param {MouseEvent} event */
  function isSecond(event) {
    if (event.detail !== 1 || !first || !isTouch()) return event.detail > 1;
    const { timeStamp, clientX, clientY } = first.event;
    return (
      event.timeStamp - timeStamp < TAP.ms && Math.hypot(event.clientX - clientX, event.clientY - clientY) < TAP.pixels
    );
  }

  /** @param {MouseEvent} event */
  function onClick(event) {
    // A label passes its click on to its field, with the same time.
    if (!(event.target instanceof Element) || event.timeStamp === first?.event.timeStamp) return;
    const control = event.target.closest('button, a, summary, label, .scrim');
    const kind = control?.getAttribute('data-repeats');
    const repeats = control?.matches('button, a')
      ? kind && kind === first?.control?.getAttribute('data-repeats')
      : control === first?.control;
    if (control && isSecond(event) && !repeats) ignore(event);
    else if (event.detail > 0) first = { event, control };
  }

  addEventListener('click', onClick, { capture: true });
  // Nor does a key that is held down go on to whatever has the focus next.
  addEventListener(
    'keydown',
    (event) => event.repeat && event.key === 'Enter' && !event.shiftKey && !isTouch() && ignore(event),
    { capture: true },
  );
}

export const isTouch = () => matchMedia('(pointer: coarse)').matches;
