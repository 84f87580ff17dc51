// Markdown as models write it: with maths, and with stars and tildes that are only arithmetic.

import { Marked, Tokenizer } from 'marked';
import { mathAt, mathBlockAt, paragraphWithMath, withMathMasked } from './math-syntax.js';
import { table } from './table-syntax.js';

/** Two stars within a word, as in "un**believ**able". */
const BOLD_LETTERS = /^\*\*(?:\p{L}+\*\*|\p{L}[\p{L} ]*\p{L}\*\*(?![\p{L}\p{N}(]))/u;
/** What a power is taken of, as in "a**b**c". */
const BASE = /(?:[\d\]]|(?<!\d)\)|(?<![\p{L}*])\p{L})$/u;

/** Chinese and Japanese put no space after an address. So it ends at their punctuation, and its host at their letters. */
const ADDRESS_IN_WIDE_TEXT =
  /^(?:https?:\/\/|www\.)(?:[\w.:-]+(?=[\u3040-\u9fff\uac00-\ud7af])|\S+?(?=[\u3000-\u3004\u3008-\u303f\uff00-\uff65“”‘’…—]))/;

/** @param {import('marked').Token[]} tokens */
const endOf = (tokens) =>
  tokens
    .slice(-2)
    .map(({ raw }) => raw.slice(-2))
    .join('');

/** @param {string | undefined} raw */
const literal = (raw) => (raw ? { type: 'escape', raw, text: raw } : undefined);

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
    tokenizer: mathBlockAt,
  },
  {
    name: 'paragraphWithMath',
    level: 'block',
    tokenizer(source) {
      const raw = paragraphWithMath(source);
      return raw ? { type: 'paragraph', raw, text: raw, tokens: this.lexer.inline(raw.trim()) } : undefined;
    },
  },
  {
    name: 'math',
    level: 'inline',
    start: startOf(/\$|\\[([]|\\begin/),
    // The rest of a run of dollars opens nothing either.
    tokenizer: (source, before) => mathAt(source, endOf(before)) ?? literal(/^\$+/.exec(source)?.[0]),
  },
  {
    name: 'product',
    level: 'inline',
    tokenizer(source, before) {
      const [stars] = /^\*{1,2}(?=[a-z\d(])/i.exec(source) ?? [];
      if (!stars || !/[a-z\d)\]]$/i.test(endOf(before))) return undefined;
      return BOLD_LETTERS.test(source) && !BASE.test(endOf(before)) ? undefined : literal(stars);
    },
  },
  {
    // Markdown ends no bold between punctuation and a letter, which is where Chinese and "**Note:**text" end it.
    name: 'tightBold',
    level: 'inline',
    tokenizer(source) {
      const [raw, text = ''] = /^\*\*([^\s*][^*\n]*[:.!?)$，、；：。！？）”」])\*\*(?=\p{L})/u.exec(source) ?? [];
      return raw ? { type: 'strong', raw, text, tokens: this.lexer.inlineTokens(text) } : undefined;
    },
  },
  {
    // Python's "__init__" is not bold.
    name: 'underscored',
    level: 'inline',
    tokenizer: (source) => literal(/^__[a-z]+__/.exec(source)?.[0]),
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
  hooks: { emStrongMask: withMathMasked },
  // Undefined finds nothing, and false leaves it to the usual rule.
  tokenizer: {
    html: () => undefined,
    tag: () => undefined,
    del: (source) => (source.startsWith('~~') ? false : undefined),
    // A footnote is no link's address.
    def: (source) => (/^ *\[\^/.test(source) ? undefined : false),
    table,
    url(source) {
      const [address] = ADDRESS_IN_WIDE_TEXT.exec(source) ?? [];
      return address ? Tokenizer.prototype.url.call(this, address) : false;
    },
  },
});

/** @param {string} href */
export const isSafeLink = (href) => /^(https?|mailto):/i.test(href);

/** @param {string} line A short one. */
export const inlineOf = (line) => new marked.Lexer(marked.defaults).inlineTokens(line);

/**
 * The text's blocks, and the definitions of its links as one text.
 * @param {string} text
 * @returns {{ blocks: import('marked').Token[], links: string }}
 */
export function parse(text) {
  try {
    const tokens = marked.lexer(text);
    const linked = new Set();
    if (tokens.some(({ type }) => type === 'def'))
      marked.walkTokens(tokens, (token) => void (token.type === 'link' && linked.add(token.href)));
    // A definition that no link uses would be seen nowhere.
    const blocks = tokens.filter(
      (token) => token.type !== 'space' && !(token.type === 'def' && linked.has(token.href) && isSafeLink(token.href)),
    );
    return { blocks, links: JSON.stringify(tokens.links) };
  } catch {
    // Text that is nested deeply enough overflows the parser's stack.
    return { blocks: [{ type: 'code', raw: text, text }], links: '' };
  }
}
