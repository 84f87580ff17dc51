// Where maths begins and ends in a reply. A dollar sign is more often money or a variable, so it needs good evidence.

/** @typedef {{ type: 'math', raw: string, text: string, isDisplayed: boolean }} MathToken */

const BLOCK = /^ {0,3}(?:\$\$ *\n([^`$]+?)\$\$|\\\[ *\n([^`]+?)\\\]) *(?:\n|$)/;
const BRACKETS = /^\\\[((?:(?!\n\n)[^`])+?)\\\]/;
const PARENTHESES = /^\\\(([^`\n]+?)\\\)/;
const TWO_DOLLARS = /^\$\$(?!\$)((?:(?!\n\n|\$\$)[^`])+?)\$\$(?!\$)/;
/** It must hug its content: so "$5 or $10" is two prices. */
const ONE_DOLLAR = /^\$(?![\s$])((?:\\.|[^\\$`\n])+?)(?<!\s)\$(?![$\d])/;

/** What lies between two signs that do not belong together, as in "($) or ($)" and "$PATH/$HOME". */
const FRAGMENT = /^\s*[),.;/]\D|^[^\p{L}\p{N}\p{Sm}\\*]*$|(?<!\\|\\right)[(/:]\s*$/u;
/** As in "$$ or $$". */
const ONLY_WORDS = /^\s(?=.*\p{L}{2})[\p{L}\s,.;:'’]*$/su;
/** As in "$5, or in US$". */
const PRICE_THEN_WORDS = /^[\d.,]+[a-z]?[\s,;)/–-][^\\^_=]*\p{L}{2}[^\\^_=]*$/iu;
/** Letters after an operator are no word. */
const OPERAND = /(?:[+*<>]| [-/] ) ?\p{L}+/gu;
/** "$n$th" goes on into a word, and "$HOME$USER" is no maths. */
const ENDING = /^(?:st|nd|rd|th|s)?(?!\w)/;

/** @type {(raw: string, text: string, isDisplayed: boolean) => MathToken} */
const token = (raw, text, isDisplayed) => ({ type: 'math', raw, text, isDisplayed });

/** @param {string} source */
export function mathBlockAt(source) {
  const [raw, dollars, brackets = ''] = BLOCK.exec(source) ?? [];
  return raw ? token(raw, dollars ?? brackets, true) : undefined;
}

/**
 * The maths with which `source` starts.
 * @param {string} source
 * @param {string} before The text that leads up to it.
 */
export function mathAt(source, before) {
  const match =
    BRACKETS.exec(source) ?? PARENTHESES.exec(source) ?? TWO_DOLLARS.exec(source) ?? ONE_DOLLAR.exec(source);
  if (!match) return undefined;
  const [raw, text = ''] = match;
  if (raw.startsWith('\\(')) return token(raw, text, false);
  // Escaped brackets around a word or a number, as in "\[1\]", are only brackets.
  if (raw.startsWith('\\[')) return /[\\^_=+<>]|^\s/.test(text) ? token(raw, text, true) : undefined;
  if (FRAGMENT.test(text)) return undefined;
  if (raw.startsWith('$$')) return ONLY_WORDS.test(text) ? undefined : token(raw, text, true);
  const isTeX = /^[\\^_]/.test(text);
  const isPrice = (!isTeX && /\d$/.test(before)) || PRICE_THEN_WORDS.test(text.replace(OPERAND, ''));
  return !isPrice && (isTeX || ENDING.test(source.slice(raw.length))) ? token(raw, text, false) : undefined;
}
