// Where maths begins and ends in a reply. A dollar sign is more often money or a variable, so it needs good evidence.

/** @typedef {{ type: 'math', raw: string, text: string, isDisplayed: boolean }} MathToken */

const BLOCK = /^ {0,3}(?:\$\$ *\n([^`$]+?)\$\$|\\\[ *\n([^`]+?)\\\]) *(?:\n|$)/;
const BRACKETS = /^\\\[((?:(?!\n\n)[^`])+?)\\\]/;
const PARENTHESES = /^\\\(([^`\n]+?)\\\)/;
const TWO_DOLLARS = /^\$\$(?!\$)((?:(?!\n\n|\$\$)[^`])+?)\$\$(?!\$)/;
const ONE_DOLLAR = /^\$(?!\$)((?:\\.|[^\\$`\n])+?)\$(?!\$)/;
/** A line that starts like this begins another kind of block than a paragraph. */
const BLOCK_START = /^(?: {4}|\s*(?:$|[#>|]|[-+*]\s|\d+[.)]\s|```|~~~|[-=_* ]+$))/;

/** What lies between two signs that do not belong together, as in "($) or ($)" and "$PATH/$HOME". */
const FRAGMENT = /^\s*[),.;/]\D|^[^\p{L}\p{N}\p{Sm}\\*]*$|(?<!\\|\\right)[(/:]\s*$/u;
/** As in "$$ or $$". */
const ONLY_WORDS = /^\s(?=.*\p{L}{2})[\p{L}\s,.;:'’]*$/su;
/** As in "$5, or in US$". */
const PRICE_THEN_WORDS = /^[\d.,]+[a-z]?[\s,;)/–-][^\\^_=]*\p{L}{2}[^\\^_=]*$/iu;
/** A command or a relation, which prose between two prices hardly has. */
const HAS_TEX = /[\\^_=<>+]/;
/** Three words in a row are a sentence, unless a command sets them. */
const PROSE = /^[^\\]*?(?:\p{L}{2,}[,.]? ){3}[^\\]*$/u;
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
  return isInline(before, text, source.slice(raw.length)) ? token(raw, text, false) : undefined;
}

/**
 * Whether the text between two single dollars is maths.
 * @param {string} before
 * @param {string} text
 * @param {string} after
 */
function isInline(before, text, after) {
  // Dollars hug a formula or pad it on both sides, so "$5 or $10" is two prices.
  const isPadded = /^ .* $/.test(text) && HAS_TEX.test(text) && !PROSE.test(text) && !/\d ?$/.test(before);
  if (text !== text.trim() && !isPadded) return false;
  // A command stands between numbers too, as in "3$\times$4".
  if (/^[\\^_]/.test(text)) return true;
  return !/\d$/.test(before) && ENDING.test(after) && !PRICE_THEN_WORDS.test(text.replace(OPERAND, ''));
}

/**
 * The paragraph with which `source` starts, if it has a displayed formula of several lines. Markdown would take a
 * line of that formula which is "=" or starts with "-" for a heading or a list.
 * @param {string} source
 */
export function paragraphWithMath(source) {
  let [line, hasFormula] = [0, false];
  while (line < source.length) {
    let lineEnd = endOfLine(source, line);
    if (BLOCK_START.test(source.slice(line, lineEnd))) break;
    for (let at = line; at < lineEnd;) {
      const sign = /`+[^`]*`+|\$\$|\\\[/.exec(source.slice(at, lineEnd));
      if (!sign) break;
      at += sign.index;
      at += (mathAt(source.slice(at), '')?.raw ?? sign[0]).length;
      if (at > lineEnd) [hasFormula, lineEnd] = [true, endOfLine(source, at)];
    }
    line = lineEnd + 1;
  }
  return hasFormula ? source.slice(0, line - 1) : undefined;
}

/** @type {(text: string, at: number) => number} */
const endOfLine = (text, at) => (text.indexOf('\n', at) + 1 || text.length + 1) - 1;
