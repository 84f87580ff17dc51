import { useLayoutEffect, useRef } from 'preact/hooks';

/** How near the end, in pixels, the reader must be for the view to follow a growing reply. */
const FOLLOW_DISTANCE = 60;

/**
 * Keeps the reader's place while rows come and go around it: the end, or else the first row in view.
 * @param {{ current: HTMLElement | null }} scroller
 */
export function useScrollPlace(scroller) {
  const place = useRef({ atEnd: true, row: /** @type {Element | undefined} */ (undefined), offset: 0, scrollTop: 0 }).current;

  function note() {
    const box = scroller.current;
    if (!box) return;
    const { top } = box.getBoundingClientRect();
    place.atEnd = box.scrollHeight - box.scrollTop - box.clientHeight < FOLLOW_DISTANCE;
    place.row = [...box.querySelectorAll('article')].find((row) => row.getBoundingClientRect().bottom > top);
    place.offset = place.row?.getBoundingClientRect().top ?? 0;
    place.scrollTop = box.scrollTop;
  }

  /** A scroll event comes a frame late, and also after our own scrolling. */
  function noteIfMoved() {
    if (scroller.current && scroller.current.scrollTop !== place.scrollTop) note();
  }

  function restore() {
    const box = scroller.current;
    if (!box) return;
    if (place.atEnd) box.scrollTop = box.scrollHeight;
    else if (place.row?.isConnected) box.scrollTop += place.row.getBoundingClientRect().top - place.offset;
    note();
  }

  noteIfMoved();
  useLayoutEffect(restore);
  useLayoutEffect(() => {
    // Images load, and a keyboard opens, without a render.
    const observer = new ResizeObserver(() => place.atEnd && restore());
    for (const box of [scroller.current, scroller.current?.firstElementChild]) if (box) observer.observe(box);
    return () => observer.disconnect();
  }, []);
  return { place, note, noteIfMoved };
}
