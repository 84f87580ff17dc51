import { linkTo } from '../navigation.js';

/** @typedef {typeof import('../navigation.js').navigation.go} Open */

/**
 * The attributes of a link that may also be opened in another tab.
 * @param {Open} onOpen
 * @param {string} name
 * @param {Parameters<Open>[1]} [hit]
 */
export const chatLink = (onOpen, name, hit) => ({
  href: linkTo(name, hit?.id),
  onClick(/** @type {MouseEvent} */ event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    onOpen(name, hit);
  },
});

/**
 * A hit in the title opens the chat as it is, and any other at its message.
 * @param {import('chatkeep/library').SearchHit} hit
 */
export const targetOf = ({ inTitle, messageId, matches, snippet }) =>
  inTitle ? undefined : { id: messageId, words: matches.map(({ start, end }) => snippet.slice(start, end)) };

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' });

/** @param {number | undefined} time */
export const dayOf = (time) => (time === undefined || Number.isNaN(+new Date(time)) ? '' : DAY.format(time));
