/**
 * @typedef {import('chatkeep/library').LibraryMessage} Message
 * @typedef {Omit<import('chatkeep').ServiceSnapshot, 'messages' | 'error' | 'pendingCalls' | 'progress'>
 *   & { messages: readonly Message[] }} Snapshot What the views show of a chat of either kind.
 */

/** How many messages are read at a time. */
export const PAGE = 40;

/** @type {Snapshot} */
export const NOTHING = {
  messages: [],
  queued: [],
  pendingApprovals: [],
  status: 'idle',
  draft: null,
  retry: null,
  canRetry: false,
  hasEarlier: false,
  otherBranch: null,
};

/**
 * The id of the question that began the turn in which these messages end.
 * @param {readonly Message[]} messages
 */
export const questionBefore = (messages) =>
  messages.findLast((message) => 'origin' in message && message.origin === 'user' && !message.steers)?.id;
