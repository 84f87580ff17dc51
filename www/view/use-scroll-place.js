import { useLayoutEffect, useRef, useState } from 'preact/hooks';

/** How near the end, in pixels, the reader must be for the view to follow a growing reply. */
const FOLLOW_DISTANCE = 60;

/** @param {Element} row */
const topOf = (row) => row.getBoundingClientRect().top;

/**
 * Keeps the reader's place while rows come, go and grow around it: the end, or else a row in view.
 * @param {{ current: HTMLElement | null }} scroller
 */
export function useScrollPlace(scroller) {
  /** The first anchor that is still there counts. */
  const place = useRef({
    atEnd: true,
    /** The next render goes to the top. */
    atStart: false,
    anchors: /** @type {{ row: Element, top: number }[]} */ ([]),
    scrollTop: 0,
  }).current;
  const [isAway, setAway] = useState(false);

  /** @param {HTMLElement} box */
  const isNearEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < FOLLOW_DISTANCE;

  /** @param {(Element | null | undefined)[]} rows */
  function anchor(rows) {
    place.anchors = rows.flatMap((row) => (row ? [{ row, top: topOf(row) }] : []));
    place.scrollTop = scroller.current?.scrollTop ?? 0;
  }

  function note() {
    const box = scroller.current;
    if (!box) return;
    const { top, bottom } = box.getBoundingClientRect();
    const rows = [...box.querySelectorAll('article')];
    const at = rows.findIndex((row) => row.getBoundingClientRect().bottom > top);
    const [first, second] = [rows[at], rows[at + 1]];
    place.atEnd = isNearEnd(box);
    setAway(!place.atEnd);
    // A row whose top is out of sight, or is the window's first, may grow above what is being read.
    anchor(
      first && second && topOf(second) < bottom && (at === 0 || topOf(first) < top) ? [second, first] : [first, second],
    );
  }

  /**
   * Holds this row still while it changes. If another takes its place, the one above it is held.
   * @param {Element | null | undefined} row
   */
  function hold(row) {
    place.atEnd = false;
    anchor([row, row?.previousElementSibling]);
  }

  /** A scroll event comes a frame late, and also after our own scrolling. */
  function noteIfMoved() {
    if (scroller.current && scroller.current.scrollTop !== place.scrollTop) note();
  }

  function restore() {
    const box = scroller.current;
    if (!box) return;
    if (place.atStart) {
      place.atStart = false;
      box.scrollTop = 0;
      return note();
    }
    const kept = place.anchors.find(({ row }) => row.isConnected);
    // A new chat is read from its top.
    if (place.atEnd && !box.querySelector('.welcome')) box.scrollTop = box.scrollHeight;
    else if (kept && Math.abs(topOf(kept.row) - kept.top) >= 1) box.scrollTop += topOf(kept.row) - kept.top;
    anchor(place.anchors.map(({ row }) => (row.isConnected ? row : null)));
    setAway(!isNearEnd(box));
  }

  noteIfMoved();
  useLayoutEffect(restore);
  useLayoutEffect(() => {
    // Pictures and maths load, and a keyboard opens, without a render of the transcript.
    const observer = new ResizeObserver(() => {
      if (!place.atEnd) noteIfMoved();
      restore();
    });
    for (const box of [scroller.current, scroller.current?.firstElementChild]) if (box) observer.observe(box);
    return () => observer.disconnect();
  }, []);
  return { place, isAway, note, hold, noteIfMoved };
}
