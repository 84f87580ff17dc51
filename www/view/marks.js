/**
 * Marks the words in a row without touching its elements, and gives the first place that was marked.
 * @param {Element | null | undefined} row
 * @param {string[]} words
 */
export function markWords(row, words) {
  const ranges = [];
  const pattern = new RegExp(words.map((word) => word.replace(/[^\p{L}\p{N}\p{M}]/gu, '.')).join('|'), 'giu');
  const walker = row && words.length > 0 ? document.createTreeWalker(row, NodeFilter.SHOW_TEXT) : undefined;
  for (let node; (node = walker?.nextNode());) {
    if (node.parentElement?.closest('.reasoning, .actions, .sources')) continue;
    for (const { index, 0: word } of String(node.nodeValue).matchAll(pattern)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + word.length);
      ranges.push(range);
    }
  }
  // Without this API, the row's outline has to do.
  CSS.highlights?.set('hit', new Highlight(...ranges));
  return ranges[0];
}
