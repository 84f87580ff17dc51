import { html } from 'htm/preact';
import { useEffect, useState } from 'preact/hooks';
import { codeOf } from '../advice.js';
import { focusChat } from './focus.js';
import { EditsElsewhere } from './out-of-view.js';
import { ToolCard } from './tool-card.js';

/** @typedef {{ chat: import('../chat/chat.js').Chat }} Props */

/** A shorter silence needs no words. */
const PATIENCE_MS = 5000;
/** After this long, the user is told what they can do. */
const LONG_WAIT_MS = 30_000;
const CAUSES = new Map([
  ['AI_CHAT_RATE_LIMITED', 'is limiting requests'],
  ['AI_CHAT_NETWORK', 'could not be reached'],
  ['AI_CHAT_STALLED', 'did not answer'],
]);

/** @param {number} ms */
const spanText = (ms) => (ms < 120_000 ? `${Math.max(Math.round(ms / 1000), 0)} s` : `${Math.round(ms / 60_000)} min`);

/**
 * Says what a turn is waiting for.
 * @param {Props} props
 */
function Waiting({ chat }) {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  const { retry: nextAttempt, status, draft } = chat.snapshot;
  const host = chat.askedModel?.host ?? 'the model';
  const silence = Date.now() - chat.heardAt;
  const awaited =
    status === 'tools' ? 'a tool' : `${host} to ${draft?.content || draft?.reasoning ? 'go on' : 'answer'}`;
  const [what, time] = nextAttempt
    ? [
        `${host} ${CAUSES.get(codeOf(nextAttempt.cause)) ?? 'failed'}. Trying again`,
        ` in ${spanText(nextAttempt.at - Date.now())}.`,
      ]
    : silence > PATIENCE_MS
      ? [`Waiting for ${awaited}`, ` (${spanText(silence)})`]
      : [];
  return html`<p class="waiting"><span class="pulse" /><span><span aria-live="polite">${what}</span>${time}</span></p>
    ${silence > LONG_WAIT_MS && !nextAttempt && html`<p class="hint">It may be loading the model, or be stuck. You can wait, or stop and then retry or pick another model.</p>`}`;
}

/**
 * What follows the messages: what the turn waits for, approvals, or why there is no reply.
 * @param {Props} props
 */
export function Turn({ chat }) {
  /** @param {() => unknown} action */
  const thenCompose = (action) => () => {
    action();
    focusChat();
  };
  const cannotDecide = !chat.isIdle || !chat.choice.model;
  const approvals = chat.snapshot.pendingApprovals.map(
    ({ id, name, args }) => html`<${ToolCard} key=${id} name=${name} args=${args} state="approval">
      <div class="buttons">
        <button type="button" disabled=${cannotDecide} onClick=${thenCompose(() => chat.agent?.decide(id, false))}>Deny</button>
        <button type="button" class="primary" disabled=${cannotDecide} onClick=${thenCompose(() => chat.agent?.decide(id, true))}>Approve</button>
      </div>
    <//>`,
  );
  const { canRetry, problem } = chat;
  const unanswered = chat.box.unanswered.map(({ id }) => id);
  const isUnsent = canRetry && unanswered.length > 0;
  return html`<div id="turn">
    ${chat.busy && html`<${Waiting} chat=${chat} />`}
    ${approvals}
    <${EditsElsewhere} chat=${chat} />
    ${chat.isElsewhere && html`<p class="note" id="elsewhere">Another tab is answering in this chat.</p>`}
    ${
      (problem || canRetry) &&
      html`<div class="banner ${problem ? 'problem' : ''}">
      ${problem ? html`<p role="alert">${problem}</p>` : html`<p>${isUnsent ? 'This message was not answered.' : 'This turn has no finished reply.'}</p>`}
      ${isUnsent && html`<button type="button" onClick=${thenCompose(() => chat.box.takeBack(unanswered))}>Take it back</button>`}
      ${canRetry && html`<button type="button" disabled=${!chat.canAsk} onClick=${thenCompose(() => chat.retry())}>Retry</button>`}
    </div>`
    }
  </div>`;
}
