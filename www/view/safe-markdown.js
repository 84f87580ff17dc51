// Text from a model, a tool or an import is not trusted. The parser makes no HTML and no image of it, the
// sanitiser allows nothing that runs or fetches, and the page's CSP stands behind both.

import DOMPurify from 'dompurify';
import { Marked } from 'marked';

/** @param {string} text */
const escaped = (text) => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

const marked = new Marked({
  breaks: true,
  tokenizer: { html: () => undefined, tag: () => undefined },
  renderer: {
    image: ({ href, text }) => `<a href="${escaped(href)}">Image: ${escaped(text || href)}</a>`,
    checkbox: ({ checked }) => (checked ? '☑ ' : '☐ '),
  },
});

const ALLOWED = {
  ALLOWED_TAGS: 'a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul'.split(' '),
  ALLOWED_ATTR: ['align', 'href', 'start', 'title'],
  ADD_URI_SAFE_ATTR: ['align', 'start'],
  ALLOWED_URI_REGEXP: /^(?:https?|mailto):/i,
  ALLOW_ARIA_ATTR: false,
  ALLOW_DATA_ATTR: false,
};

/**
 * @param {string} text
 * @returns {import('marked').Token[]}
 */
export function blocksOf(text) {
  try {
    return marked.lexer(text).filter(({ type }) => type !== 'space' && type !== 'def');
  } catch {
    // Nested deeply enough, it overflows the parser's stack.
    return [{ type: 'code', raw: text, text }];
  }
}

/** @param {import('marked').Token} block */
function htmlOf(block) {
  try {
    return marked.parser([block]);
  } catch {
    return escaped(block.raw);
  }
}

/** @param {import('marked').Token} block */
export function safeFragment(block) {
  const fragment = DOMPurify.sanitize(htmlOf(block), { ...ALLOWED, RETURN_DOM_FRAGMENT: true }) ?? new DocumentFragment();
  for (const link of fragment.querySelectorAll('a')) Object.assign(link, { target: '_blank', rel: 'noopener noreferrer' });
  // It may scroll sideways, which a keyboard must be able to do.
  for (const table of fragment.querySelectorAll('table')) table.tabIndex = 0;
  return fragment;
}
