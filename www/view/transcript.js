import { html } from 'htm/preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { newRow, rowsOf } from '../chat/rows.js';
import { PAGE } from '../chat/snapshot.js';
import { notices } from '../notices.js';
import { markWords, scrollInsideTo } from './marks.js';
import { Message } from './message.js';
import { Turn } from './turn.js';
import { useScrollPlace } from './use-scroll-place.js';
import { queuedMessages, sentMessages } from './waiting-messages.js';
import { Welcome } from './welcome.js';

/** @typedef {import('../chat/rows.js').Row} Row */

/** The most messages that are in the document at once, but for those of a row that the edge would cut. */
const WINDOW = 3 * PAGE;
/** How near an edge, in pixels, the window moves on. */
const EDGE = 300;

/**
 * @param {readonly { id: string }[]} messages
 * @param {string | null} firstId
 */
function windowStart(messages, firstId) {
  const at = firstId === null ? -1 : messages.findLastIndex(({ id }) => id === firstId);
  return at === -1 ? Math.max(messages.length - WINDOW, 0) : at;
}

/**
 * The window, widened to whole rows.
 * @param {readonly { role: string }[]} messages
 * @param {number} start
 */
function wholeRows(messages, start) {
  /** @param {number} at */
  const isWithinRow = (at) =>
    at > 0 && at < messages.length && (messages[at]?.role === 'tool' || messages[at - 1]?.role === 'reasoning');
  let [from, to] = [start, start + WINDOW];
  while (isWithinRow(from) && from > start - PAGE) from--;
  while (isWithinRow(to) && to < start + WINDOW + PAGE) to++;
  return [from, to];
}

/**
 * The rows with their keys, and after them the reply under way. That one hands its key on to the row that it is stored as,
 * so what the reader has opened, scrolled or selected in it stays.
 * @param {Row[]} all
 * @param {import('chatkeep').Draft | null} reply
 */
function useKeyedRows(all, reply) {
  // A reply's reasoning is stored a moment before the reply.
  const end = all.at(-1);
  const thought =
    reply && end?.reasoning && end.ids.length === 1 && !end.content && end.calls.length === 0 ? end.reasoning : '';
  const rows = thought ? all.slice(0, -1) : all;
  const keys = useRef({
    handedOn: /** @type {Map<string, string>} */ (new Map()),
    live: '',
    count: 0,
    before: /** @type {Row | undefined} */ (undefined),
  }).current;
  const last = rows.at(-1);
  if (keys.live && last?.role === 'assistant' && last.id !== keys.before?.id) {
    keys.handedOn.set(last.id, keys.live);
    keys.live = '';
  }
  keys.before = last;
  keys.live = reply ? keys.live || `live ${++keys.count}` : '';
  const stored = rows.map((row) => ({ key: keys.handedOn.get(row.id) ?? row.id, row, isLive: false }));
  if (!reply) return { stored, live: [] };
  const calls = reply.toolCalls.map(({ name, args }) => ({ name, args, state: 'drafting' }));
  return {
    stored,
    live: [
      {
        key: keys.live,
        row: newRow('', { content: reply.content, reasoning: reply.reasoning || thought, calls }),
        isLive: true,
      },
    ],
  };
}

/** @param {{ chat: import('../chat/chat.js').Chat }} props */
export function Transcript({ chat }) {
  const scroller = useRef(/** @type {HTMLElement | null} */ (null));
  const moving = useRef(false);
  const revealed = useRef(/** @type {unknown} */ (null));
  // Null while the window is at the end of the chat.
  const [firstId, setFirstId] = useState(/** @type {string | null} */ (null));
  const { place, isAway, note, hold, noteIfMoved } = useScrollPlace(scroller);

  const { messages } = chat;
  const { target } = chat.finder;
  const { replies } = chat.metadata;
  const start = useMemo(() => windowStart(messages, firstId), [messages, firstId]);
  const rows = useMemo(
    () => rowsOf(messages.slice(...wholeRows(messages, start)), replies),
    [messages, start, replies],
  );
  const hasEarlier = start > 0 || chat.snapshot.hasEarlier;
  const hasLater = start + WINDOW < messages.length;
  const { stored, live } = useKeyedRows(rows, hasLater ? null : chat.snapshot.draft);

  /** @param {number} index */
  function startAt(index) {
    const all = chat.messages;
    const first = Math.max(index, 0);
    place.atEnd = false;
    setFirstId(first + WINDOW >= all.length ? null : (all[first]?.id ?? null));
    chat.changed();
  }

  async function showEarlier() {
    if (moving.current) return;
    moving.current = true;
    if (start < PAGE) await chat.conversation?.loadEarlier(PAGE).catch(notices.report);
    moving.current = false;
    startAt(windowStart(chat.messages, messages[start]?.id ?? null) - PAGE);
  }

  function showLatest() {
    note();
    place.atEnd = true;
    setFirstId(null);
    chat.changed();
  }

  async function showFirst() {
    await chat.finder.loadBackTo();
    place.atStart = true;
    startAt(0);
  }

  /**
   * The browser's own Home and End reach only the messages that are in the document.
   * @param {KeyboardEvent} event
   */
  function onKeyDown(event) {
    const isTyping = event.target instanceof Element && event.target.closest('textarea, dialog');
    if (isTyping || event.shiftKey || !['Home', 'End'].includes(event.key)) return;
    event.preventDefault();
    scroller.current?.focus({ preventScroll: true });
    if (event.key === 'End') showLatest();
    else notices.during('Reading the start of the chat…', showFirst);
  }

  function onScroll() {
    noteIfMoved();
    const box = scroller.current;
    if (!box) return;
    if (hasEarlier && box.scrollTop < EDGE) showEarlier();
    else if (hasLater && box.scrollHeight - box.scrollTop - box.clientHeight < EDGE) startAt(start + PAGE);
  }

  /** @param {MouseEvent} event */
  function holdClickedRow({ target }) {
    if (target instanceof Element && target.closest('summary, .branches')) hold(target.closest('article'));
  }

  /** The other version may be far longer, and the window must not move to its end. */
  const pinWindow = () => setFirstId(messages[start]?.id ?? null);
  // The first message may be the one that was switched, and then its id is gone.
  const wasAtStart = useRef(false);
  useLayoutEffect(() => {
    if (wasAtStart.current && firstId !== null && start > 0 && messages[start]?.id !== firstId)
      setFirstId(messages[0]?.id ?? null);
    wasAtStart.current = start === 0;
  }, [messages]);

  useLayoutEffect(() => {
    if (chat.busy) showLatest();
  }, [chat.busy]);

  useLayoutEffect(() => {
    const box = scroller.current;
    const row = box?.querySelector('article[aria-current]');
    const mark = markWords(row, target?.words ?? []);
    if (!box || !target || revealed.current === target) return;
    if (row instanceof HTMLElement) {
      revealed.current = target;
      if (mark) scrollInsideTo(mark, row);
      box.scrollTop +=
        (mark ?? row).getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 3;
      row.focus({ preventScroll: true });
      hold(row);
    } else {
      const at = messages.findLastIndex(({ id }) => id === target.id);
      if (at !== -1) startAt(at - PAGE);
    }
  }, [target, rows]);

  /** @param {{ key: string, row: Row, isLive: boolean }} keyed */
  const message = ({ key, row, isLive }) =>
    html`<${Message} key=${key} chat=${chat} row=${row} isLive=${isLive} isLast=${!hasLater && row === rows.at(-1)} onSwitch=${pinWindow} />`;
  const log = [
    ...stored.map(message),
    ...(hasLater ? [] : [...sentMessages(chat), ...live.map(message), ...queuedMessages(chat)]),
  ];

  return html`<div class="transcript">
    <section id="scroller" ref=${scroller} tabindex="0" aria-label="Conversation" onScroll=${onScroll} onKeyDown=${onKeyDown} onClickCapture=${holdClickedRow}>
      <div class="column">
        ${chat.isNew && html`<${Welcome} chat=${chat} />`}
        ${!chat.loaded && html`<p class="note">Opening…</p>`}
        ${hasEarlier && html`<button type="button" class="paging" onClick=${showEarlier}>Show earlier messages</button>`}
        <div role="log" aria-label="Messages" aria-live="off">${log}</div>
        ${
          hasLater
            ? html`<button type="button" class="paging" onClick=${() => startAt(start + PAGE)}>Show later messages</button>`
            : html`<${Turn} chat=${chat} />`
        }
      </div>
    </section>
    ${(hasLater || isAway) && !chat.isNew && html`<button type="button" class="latest" onClick=${showLatest}>Jump to the latest</button>`}
  </div>`;
}
