// Where maths begins and ends in a reply. A dollar sign is more often money or a variable, so it needs good evidence.

/** @typedef {{ type: 'math', raw: string, text: string, isDisplayed: boolean }} MathToken */

const BLOCK = /^ {0,3}(?:\$\$ *\n([^`$]+?)\$\$|\\\[ *\n([^`]+?)\\\]) *(?:\n|$)/;
const BRACKETS = /^\\\[((?:(?!\n\n)[^`])+?)\\\]/;
const PARENTHESES = /^\\\(((?:(?!\n\n)[^`])+?)\\\)/;
/** A TeX environment such as `align` or `cases` is a displayed formula even without dollars around it. */
const ENVIRONMENT = /^\\begin\{(\w*(?:align|aligned|cases|equation|gather|matrix)\*?)\}(?:(?!\n\n)[^`])+?\\end\{\1\}/;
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
/** Single letters, as in "f(x)", and no word. */
const SYMBOLS = /^(?!.*\p{L}{2}).*\p{L}/u;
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
  const [environment] = ENVIRONMENT.exec(source) ?? [];
  if (environment) return token(environment, environment, true);
  const match =
    BRACKETS.exec(source) ?? PARENTHESES.exec(source) ?? TWO_DOLLARS.exec(source) ?? ONE_DOLLAR.exec(source);
  if (!match) return undefined;
  const [raw, text = ''] = match;
  if (raw.startsWith('\\(')) return token(raw, text, false);
  // Escaped brackets around a word or a number, as in "\[1\]", are only brackets.
  if (raw.startsWith('\\[')) return /[\\^_=+<>]|^\s|\w\(/.test(text) ? token(raw, text, true) : undefined;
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
  const isFormula = /\d ?$/.test(before) ? /[\\^_=]/.test(text) : HAS_TEX.test(text) || SYMBOLS.test(text);
  const isPadded = /^ .* $/.test(text) && isFormula && !PROSE.test(text);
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
      const sign = /`+[^`]*`+|\$\$|\\\[|\\begin/.exec(source.slice(at, lineEnd));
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

/**
 * The text with letters in place of its maths, so that no star or underscore of a formula ends an emphasis.
 * @param {string} text
 */
export function withMathMasked(text) {
  const sign = /\$+/g;
  let [masked, end] = ['', 0];
  for (let found; (found = sign.exec(text));) {
    const { index } = found;
    const raw = mathAt(text.slice(index), text.slice(Math.max(index - 2, 0), index))?.raw;
    if (!raw) continue;
    masked += `${text.slice(end, index)}$${'a'.repeat(raw.length - 2)}$`;
    end = sign.lastIndex = index + raw.length;
  }
  return masked + text.slice(end);
}
