// Text from a model, a tool or an import is not trusted. Its tokens become elements one by one, so no HTML is ever
// parsed, and nothing is made that runs or fetches. A block that is still growing keeps its elements.

import { html } from 'htm/preact';
import { useMemo } from 'preact/hooks';
import { CodeBlock } from './code-block.js';
import { isSafeLink, parse } from './markdown-syntax.js';
import { Maths } from './math.js';

/** @typedef {import('marked').Tokens.Generic} Token */

const MAX_DEPTH = 24;
const parser = new DOMParser();

/** @param {string} text */
const decoded = (text) =>
  text.replace(/&#?\w{1,32};/g, (entity) =>
    parser.parseFromString(`.${entity}`, 'text/html').body.textContent.slice(1),
  );

/** @param {{ href: string, title?: string, children: unknown }} props */
export function Link({ href, title, children }) {
  return isSafeLink(href)
    ? html`<a href=${href} title=${title} target="_blank" rel="noopener noreferrer">${children}</a>`
    : children;
}

/**
 * @param {Token} token
 * @param {number} depth
 * @returns {unknown}
 */
function nodeOf(token, depth) {
  if (depth > MAX_DEPTH) return token.raw;
  /** @param {{ tokens?: Token[] }} holder */
  const inside = ({ tokens = [] } = token) => tokens.map((child) => nodeOf(child, depth + 1));
  /** @type {(cells: import('marked').Tokens.TableCell[], tag: string) => unknown} */
  const rowOf = (cells, tag) =>
    html`<tr>${cells.map((cell) => html`<${tag} class=${cell.align ?? undefined}>${inside(cell)}<//>`)}</tr>`;
  switch (token.type) {
    case 'text':
      return token.tokens ? inside() : decoded(token.text);
    case 'escape':
      return token.text;
    case 'paragraph':
      return html`<p dir="auto">${inside()}</p>`;
    // The page's own title is its one h1.
    case 'heading':
      return html`<${`h${Math.min(token.depth + 1, 6)}`} dir="auto">${inside()}<//>`;
    case 'blockquote':
      return html`<blockquote class=${directionOf(token)}>${inside()}</blockquote>`;
    case 'list':
      return html`<${token.ordered ? 'ol' : 'ul'} class=${directionOf(token)} start=${token.ordered ? token.start : undefined}>
        ${token.items.map((/** @type {Token} */ item) => html`<li>${inside(item)}</li>`)}
      <//>`;
    case 'checkbox':
      return token.checked ? '☑ ' : '☐ ';
    // It may scroll sideways, which a keyboard must be able to do.
    case 'table':
      return html`<table class=${directionOf(token)} tabindex="0">
        <thead>${rowOf(token.header, 'th')}</thead>
        <tbody>${token.rows.map((/** @type {import('marked').Tokens.TableCell[]} */ cells) => rowOf(cells, 'td'))}</tbody>
      </table>`;
    case 'code':
      return html`<${CodeBlock} text=${token.text} info=${token.lang} />`;
    case 'codespan':
      return html`<code dir="ltr">${token.text}</code>`;
    case 'math':
      return html`<${Maths} raw=${token.raw} text=${token.text} isDisplayed=${token.isDisplayed} />`;
    case 'strong':
    case 'em':
    case 'del':
      return html`<${token.type}>${inside()}<//>`;
    case 'link':
    case 'image': {
      const href = decoded(token.href);
      // It may be no link at all, as in "handlers[0](event)".
      if (!isSafeLink(href)) return href.startsWith('data:image/') ? `Image: ${token.text}` : token.raw;
      return html`<${Link} href=${href} title=${token.title ?? undefined}>${token.type === 'link' ? inside() : `Image: ${token.text || token.href}`}<//>`;
    }
    case 'br':
    case 'hr':
      return html`<${token.type} />`;
    case 'def':
      return html`<p dir="auto">${token.raw}</p>`;
    case 'space':
      return null;
    default:
      return token.raw;
  }
}

/**
 * By its first letter. `dir="auto"` would pass over the paragraphs within, which have their own.
 * @param {Token} token
 */
function directionOf({ raw }) {
  return /^\P{L}*[\p{sc=Hebrew}\p{sc=Arabic}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u.test(raw) ? 'rtl' : undefined;
}

/** @param {{ token: Token, links: string }} props A block looks the same for as long as its source and the links' definitions do. */
function Block({ token, links }) {
  return useMemo(() => nodeOf(token, 0), [token.type, token.raw, links]);
}

/** @param {{ text: string }} props */
export function Markdown({ text }) {
  return useMemo(() => {
    const { blocks, links } = parse(text);
    return html`<div class="content markdown">${blocks.map((token) => html`<${Block} token=${token} links=${links} />`)}</div>`;
  }, [text]);
}
