import { html } from 'htm/preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { PAGE } from '../chat/pages.js';
import { rowsOf } from '../chat/rows.js';
import { notices } from '../notices.js';
import { Message } from './message.js';
import { Turn } from './turn.js';
import { useScrollPlace } from './use-scroll-place.js';
import { Welcome } from './welcome.js';

/** The most messages that are in the document at once. */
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

/** @param {{ chat: import('../chat/chat.js').Chat }} props */
export function Transcript({ chat }) {
  const scroller = useRef(/** @type {HTMLElement | null} */ (null));
  const moving = useRef(false);
  const revealed = useRef(/** @type {unknown} */ (null));
  // Null while the window is at the end of the chat.
  const [firstId, setFirstId] = useState(/** @type {string | null} */ (null));
  const { place, note, noteIfMoved } = useScrollPlace(scroller);

  const { messages, target } = chat;
  const start = useMemo(() => windowStart(messages, firstId), [messages, firstId]);
  const rows = useMemo(() => rowsOf(messages.slice(start, start + WINDOW)), [messages, start]);
  const hasEarlier = start > 0 || chat.hasEarlier;
  const hasLater = start + WINDOW < messages.length;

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
    if (start < PAGE) await chat.readEarlier().catch(notices.report);
    moving.current = false;
    startAt(windowStart(chat.messages, messages[start]?.id ?? null) - PAGE);
  }

  function showLatest() {
    note();
    place.atEnd = true;
    setFirstId(null);
    chat.changed();
  }

  function onScroll() {
    noteIfMoved();
    const box = scroller.current;
    if (!box) return;
    if (hasEarlier && box.scrollTop < EDGE) showEarlier();
    else if (hasLater && box.scrollHeight - box.scrollTop - box.clientHeight < EDGE) startAt(start + PAGE);
  }

  useLayoutEffect(() => {
    if (chat.busy) showLatest();
  }, [chat.busy]);

  useLayoutEffect(() => {
    if (!target || revealed.current === target) return;
    const row = scroller.current?.querySelector('article[aria-current]');
    if (row instanceof HTMLElement) {
      revealed.current = target;
      row.scrollIntoView({ block: 'center' });
      row.focus({ preventScroll: true });
      note();
    } else {
      const at = messages.findLastIndex(({ id }) => id === target.id);
      if (at !== -1) startAt(at - PAGE);
    }
  }, [target, rows]);

  return html`<div class="transcript">
    <section id="scroller" ref=${scroller} tabindex="0" aria-label="Conversation" onScroll=${onScroll}>
      <div class="column">
        ${chat.isNew && html`<${Welcome} chat=${chat} />`}
        ${!chat.loaded && html`<p class="note">Opening…</p>`}
        ${hasEarlier && html`<button type="button" class="paging" onClick=${showEarlier}>Show earlier messages</button>`}
        <div role="log" aria-label="Messages" aria-live="off">
          ${rows.map((row) => html`<${Message} key=${row.id} chat=${chat} row=${row} isLast=${!hasLater && row === rows.at(-1)} />`)}
        </div>
        ${hasLater
          ? html`<button type="button" class="paging" onClick=${() => startAt(start + PAGE)}>Show later messages</button>`
          : html`<${Turn} chat=${chat} />`}
      </div>
    </section>
    ${hasLater && html`<button type="button" class="latest" onClick=${showLatest}>Jump to the latest</button>`}
  </div>`;
}
