import { html } from 'htm/preact';
import { inlineOf } from './markdown-syntax.js';

/** @typedef {{ start: number, end: number }} Span */

/** A snippet is one line, cut at both ends. So its blocks cannot be parsed, and some marks have lost their partner. */
const LOOSE_MARKS = /^…?# |(?<!\S)#{2,6} |`{3,}|(?<![\w*])\*\*(?=\w)|(?<=[^\s*])\*\*(?![\w*])|(?:\| ?:?-+:? ?)+\|/g;

/**
 * The places of the marks around the tokens' text.
 * @param {import('marked').Tokens.Generic[]} tokens
 * @param {number} start
 * @returns {Generator<Span>}
 */
function* marksOf(tokens, start) {
  for (const { type, raw, text, tokens: children } of tokens) {
    const inner =
      children?.map((child) => child.raw).join('') ?? (type === 'codespan' || type === 'escape' ? text : raw);
    const at = raw.indexOf(inner);
    if (at > 0) {
      yield { start, end: start + at };
      yield* marksOf(children ?? [], start + at);
      yield { start: start + at + inner.length, end: start + raw.length };
    }
    start += raw.length;
  }
}

/**
 * A hit's words in their setting, without Markdown's marks.
 * @param {{ hit: import('chatkeep/library').SearchHit }} props
 */
export function Snippet({ hit: { snippet, matches, attachment } }) {
  const loose = [...snippet.matchAll(LOOSE_MARKS)].map(({ index, 0: mark }) => ({
    start: index,
    end: index + mark.length,
  }));
  const marks = attachment ? [] : [...marksOf(inlineOf(snippet), 0), ...loose];
  const units = snippet.split('');
  // The match may be in a link's address.
  for (const { start, end } of marks)
    if (!matches.some((match) => match.start < end && start < match.end)) units.fill('', start, end);
  /** @type {(start: number | undefined, end?: number) => string} */
  const text = (start, end) => units.slice(start, end).join('');
  const pieces = matches.map(
    ({ start, end }, at) => html`${text(matches[at - 1]?.end, start)}<mark>${text(start, end)}</mark>`,
  );
  return html`<small class="snippet" dir="auto">${pieces}${text(matches.at(-1)?.end)}</small>`;
}
