import { html } from 'htm/preact';
import { modelChoice } from '../model/choice.js';
import { Markdown } from './markdown.js';
import { Reasoning } from './message.js';
import { ToolCard } from './tool-card.js';

/**
 * What follows the stored messages: the reply under way, approvals, or why there is no reply.
 * @param {{ chat: import('../chat/chat.js').Chat }} props
 */
export function Turn({ chat }) {
  const { draft } = chat;
  /** @param {() => unknown} action */
  const thenCompose = (action) => () => {
    action();
    document.getElementById('message')?.focus();
  };
  const approvals = chat.approvals.map(
    ({ id, name, args }) => html`<${ToolCard} key=${id} name=${name} args=${args} state="approval">
      <div class="buttons">
        <button type="button" disabled=${chat.busy} onClick=${thenCompose(() => chat.decide(id, false))}>Deny</button>
        <button type="button" class="primary" disabled=${chat.busy} onClick=${thenCompose(() => chat.decide(id, true))}>Approve</button>
      </div>
    <//>`,
  );
  const { canRetry } = chat;
  return html`<div id="turn">
    ${chat.question && html`<div class="row user"><p class="content">${chat.question}</p></div>`}
    ${(chat.busy || draft) && html`<div class="row assistant" id="draft">
      ${draft && html`
        <${Reasoning} text=${draft.reasoning} label=${draft.content ? 'Reasoning' : 'Thinking…'} />
        <${Markdown} text=${draft.content} />
        ${draft.toolCalls.map(({ name, args }) => html`<${ToolCard} name=${name} args=${args} state="drafting" />`)}`}
      <span class="pulse" />
    </div>`}
    ${approvals}
    ${chat.isElsewhere && html`<p class="note">Another tab is answering in this chat.</p>`}
    ${(chat.problem || canRetry) && html`<div class="banner ${chat.problem ? 'problem' : ''}">
      ${chat.problem ? html`<p role="alert">${chat.problem}</p>` : html`<p>This turn has no finished reply.</p>`}
      ${canRetry && html`<button type="button" disabled=${!modelChoice.model} onClick=${thenCompose(() => chat.retry())}>Retry</button>`}
    </div>`}
  </div>`;
}
