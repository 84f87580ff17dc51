// A table drops the cells that its header has no column for, and models do not escape the bars in maths and code.

import { Tokenizer } from 'marked';
import { mathAt } from './math-syntax.js';

/** Its second line is the rule under the header. */
const TABLE = /^.+\n( *[|:-][ |:-]*)(?=\n|$)(?:\n.*\S.*)*/;
const BAR = /(?<!\\)\|/g;

/** @param {string} row */
const cellsOf = (row) =>
  row
    .trim()
    .replace(/^\||(?<!\\)\|$/g, '')
    .split(BAR);

/** @param {string} row */
function withSpansEscaped(row) {
  let escaped = '';
  while (row) {
    const span = /^(`+)[^`]+\1/.exec(row)?.[0] ?? mathAt(row, escaped.slice(-1))?.raw;
    const [piece] = span ? [span] : (/^(?:\$+|`+|\\?.)[^$`\\]*/s.exec(row) ?? [row]);
    escaped += span ? span.replace(BAR, '\\|') : piece;
    row = row.slice(piece.length);
  }
  return escaped;
}

/**
 * Escapes the bars that would make too many cells: those in maths and code, and then the last ones.
 * @param {string} row
 * @param {number} columns
 */
function fitted(row, columns) {
  if (cellsOf(row).length <= columns) return row;
  const escaped = withSpansEscaped(row);
  const cells = cellsOf(escaped);
  return cells.length <= columns
    ? escaped
    : `|${[...cells.slice(0, columns - 1), cells.slice(columns - 1).join('\\|')].join('|')}|`;
}

/**
 * @this {Tokenizer}
 * @param {string} source
 */
export function table(source) {
  const [whole, rule] = TABLE.exec(source) ?? [];
  if (!whole || !rule) return false;
  const [header = '', ...rest] = whole.split('\n');
  const columns = cellsOf(rule).length;
  // A header that does not fit makes no table, so nothing of it is dropped.
  const first = cellsOf(header).length > columns ? withSpansEscaped(header) : header;
  // The table may end before these lines do, as at a heading.
  const count = Tokenizer.prototype.table.call(this, [first, ...rest].join('\n'))?.raw.split('\n').length;
  if (!count) return undefined;
  const rows = rest.slice(0, count - 1);
  const made = Tokenizer.prototype.table.call(this, [first, ...rows.map((row) => fitted(row, columns))].join('\n'));
  return made && { ...made, raw: [header, ...rows].join('\n') };
}
