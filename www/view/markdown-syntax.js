// Markdown as models write it: with maths, and with stars and tildes that are only arithmetic.

import { Marked } from 'marked';

/** `$…$` must hug its content, and is not followed by a digit or a letter: so "$5 or $10" is two prices. */
const DOLLARS = /^\$(?![\s$])((?:\\.|[^\\$`\n])+?)(?<!\s)\$(?!\w)/;
/** As in "$5, or in US$". */
const PRICE_THEN_WORDS = /^[\d.,]+[a-z]?[\s,;)/–-][^\\^_=]*\p{L}{2}[^\\^_=]*$/iu;
const DISPLAYED = /^(?:\$\$((?:(?!\n\n)[^`])+?)\$\$|\\\[((?:(?!\n\n)[^`])+?)\\\])/;
const PARENTHESES = /^\\\(([^`\n]+?)\\\)/;

/**
 * @param {RegExp} pattern
 * @returns {(source: string) => number | undefined}
 */
const startOf = (pattern) => (source) => pattern.exec(source)?.index;

/** @type {import('marked').TokenizerExtension[]} */
const extensions = [
  {
    // As a block, so that a line of it which starts with "-" or "=" does not end it.
    name: 'displayedMath',
    level: 'block',
    start: startOf(/\n {0,3}(?:\$\$|\\\[) *\n/),
    tokenizer(source) {
      const [raw, dollars, brackets] = /^ {0,3}(?:\$\$ *\n([^`$]+?)\$\$|\\\[ *\n([^`]+?)\\\]) *(?:\n|$)/.exec(source) ?? [];
      return raw ? { type: 'math', raw, text: dollars ?? brackets, isDisplayed: true } : undefined;
    },
  },
  {
    name: 'math',
    level: 'inline',
    start: startOf(/\$|\\[([]/),
    tokenizer(source) {
      const displayed = DISPLAYED.exec(source);
      // Escaped brackets around a word or a number, as in "\[1\]", are only brackets.
      if (displayed && (displayed[1] || /[\\^_=+<>]|^\s/.test(displayed[2] ?? ''))) return { type: 'math', raw: displayed[0], text: displayed[1] ?? displayed[2], isDisplayed: true };
      const [raw, text] = PARENTHESES.exec(source) ?? DOLLARS.exec(source) ?? [];
      return raw && !(raw.startsWith('$') && PRICE_THEN_WORDS.test(text ?? '')) ? { type: 'math', raw, text, isDisplayed: false } : undefined;
    },
  },
  {
    name: 'product',
    level: 'inline',
    tokenizer(source, before) {
      const [raw] = (/[a-z\d)\]]$/i.test(before.at(-1)?.raw ?? '') && /^\*{1,2}(?=[a-z\d(])/i.exec(source)) || [];
      return raw ? { type: 'escape', raw, text: raw } : undefined;
    },
  },
  {
    // A table's cell has no other way to break a line.
    name: 'lineBreak',
    level: 'inline',
    tokenizer(source) {
      const [raw] = /^<br ?\/?>/i.exec(source) ?? [];
      return raw ? { type: 'br', raw } : undefined;
    },
  },
];

const marked = new Marked({
  breaks: true,
  extensions,
  // Undefined finds nothing, and false leaves it to the usual rule.
  tokenizer: { html: () => undefined, tag: () => undefined, del: (source) => (source.startsWith('~~') ? false : undefined) },
});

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
