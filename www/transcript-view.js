import { element } from './elements.js';

/** @typedef {import('chatkeep').TranscriptRow} Row */

const scroller = element('scroller', HTMLElement);
const welcome = element('welcome', HTMLElement);
const transcript = element('transcript', HTMLElement);
const draft = element('draft', HTMLElement);

/** How near the end, in pixels, the reader must be for the view to follow a growing reply. */
const FOLLOW_DISTANCE = 80;

/**
 * @param {string} className
 * @param {string} textContent
 */
const paragraph = (className, textContent) => Object.assign(document.createElement('p'), { className, textContent });

/** @param {Row} row */
function rowElement({ role, content, name, status }) {
  const speaker = { user: 'You', assistant: 'Assistant', tool: ['Tool', name, status].filter(Boolean).join(' · ') }[role];
  const row = Object.assign(document.createElement('div'), { className: `row ${role}` });
  row.append(paragraph('speaker', speaker), paragraph('content', content));
  return row;
}

function scrollToEnd() {
  scroller.scrollTop = scroller.scrollHeight;
}

/**
 * Shows what is stored, in place of any draft.
 * @param {Row[]} rows
 */
export function showTranscript(rows) {
  const elements = rows.map(rowElement);
  // Unchanged rows stay, or a screen reader would read the whole log again.
  const kept = elements.findIndex((row, index) => !row.isEqualNode(transcript.children.item(index)));
  const firstNew = kept === -1 ? elements.length : kept;
  for (const stale of [...transcript.children].slice(firstNew)) stale.remove();
  transcript.append(...elements.slice(firstNew));
  draft.replaceChildren();
  welcome.hidden = rows.length > 0;
  scrollToEnd();
}

/**
 * Shows a turn that is not stored yet: its question, if it has one, and an empty reply.
 * @param {string} [question]
 */
export function startDraft(question) {
  const asked = question === undefined ? [] : [rowElement({ role: 'user', content: question })];
  draft.replaceChildren(...asked, rowElement({ role: 'assistant', content: '' }));
  welcome.hidden = true;
  scrollToEnd();
}

/** @param {string} text */
export function extendDraft(text) {
  const following = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < FOLLOW_DISTANCE;
  draft.querySelector('.assistant .content')?.append(text);
  if (following) scrollToEnd();
}
