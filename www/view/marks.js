// Marks a hit's words in its row, without touching the row's elements.

/** A letter or a digit of a script that puts spaces between its words. */
const SPACED =
  /(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}])[\p{L}\p{N}\p{M}]/u;

/**
 * Whether a word goes on across this place. A part of an identifier, as in "getUserName", counts as a word.
 * @param {string} text
 * @param {number} at
 */
function isWithinWord(text, at) {
  const [before = '', after = ''] = [text[at - 1], text[at]];
  const isHump = /\p{Lu}/u.test(after) && /[\p{Ll}\p{N}]/u.test(before + (text[at + 1] ?? ''));
  return SPACED.test(before) && SPACED.test(after) && !isHump && /\d/.test(before) === /\d/.test(after);
}

/**
 * @param {Node} node
 * @param {RegExp} pattern
 */
function rangesIn(node, pattern) {
  const text = String(node.nodeValue);
  return [...text.matchAll(pattern)]
    .filter(({ index, 0: word }) => !isWithinWord(text, index) && !isWithinWord(text, index + word.length))
    .map(({ index, 0: word }) => {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + word.length);
      return range;
    });
}

/** @param {Range[]} ranges */
const variety = (ranges) => new Set(ranges.map((range) => String(range).toLowerCase())).size;

/**
 * Marks the words, and gives the first mark of the passage that has the most of them.
 * @param {Element | null | undefined} row
 * @param {string[]} words
 */
export function markWords(row, words) {
  const longestFirst = words.toSorted((a, b) => b.length - a.length);
  const pattern = new RegExp(longestFirst.map((word) => word.replace(/[^\p{L}\p{N}\p{M}]/gu, '.')).join('|'), 'giu');
  const walker = row && words.length > 0 ? document.createTreeWalker(row, NodeFilter.SHOW_TEXT) : undefined;
  const passages = [];
  for (let node; (node = walker?.nextNode());)
    if (!node.parentElement?.closest('.reasoning, .actions, .sources')) passages.push(rangesIn(node, pattern));
  // Without this API, the row's outline has to do.
  CSS.highlights?.set('hit', new Highlight(...passages.flat()));
  return passages.toSorted((a, b) => variety(b) - variety(a))[0]?.[0];
}

/**
 * Brings the mark into view in each box of the row that scrolls by itself, such as a tool's result.
 * @param {Range} mark
 * @param {Element} row
 */
export function scrollInsideTo(mark, row) {
  for (let box = mark.startContainer.parentElement; box && box !== row; box = box.parentElement) {
    const [inner, outer] = [mark.getBoundingClientRect(), box.getBoundingClientRect()];
    box.scrollBy(inner.left - outer.left - outer.width / 2, inner.top - outer.top - outer.height / 2);
  }
}
