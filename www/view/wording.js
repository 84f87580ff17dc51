// Numbers as a reader would say them.

const UNITS = ['B', 'kB', 'MB', 'GB', 'TB'];

/** @param {number} bytes */
export function sizeText(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), UNITS.length - 1);
  return `${Number((bytes / 1000 ** power).toFixed(1))} ${UNITS[power]}`;
}

/** @type {(count: number, one: string) => string} */
export const counted = (count, one) => `${count.toLocaleString()} ${one}${count === 1 ? '' : 's'}`;

/** @param {import('chatkeep').TokenUsage} usage */
export function tokensText({ inputTokens, outputTokens, cost }) {
  const price = cost === undefined ? '' : ` · cost ${Number(cost.toPrecision(3))}`;
  return `${inputTokens.toLocaleString()} tokens in, ${outputTokens.toLocaleString()} out${price}`;
}
