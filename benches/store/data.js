// The made-up chats that every contender stores, as one ChatGPT export.
import { conversation } from '../import/conversation.js';
import { newProse } from '../support/prose.js';

export const MESSAGES = 20;
export const LONG_MESSAGES = 30_000;
export const LONG_TITLE = 'The long one';

/** `queries` differ, and each has at least 20 hits: rare words, common ones, pairs, and words with the start of another. */
export function exportOf(chats) {
  const prose = newProse(5);
  const textsOf = (length) =>
    Array.from({ length }, (_, at) => prose.text(at % 2 ? prose.between(30, 110) : prose.between(5, 25)));
  const items = Array.from({ length: chats + 1 }, (_, at) => {
    const texts = textsOf(at === 0 ? LONG_MESSAGES : MESSAGES);
    const item = conversation(`c${at}`, at === 0 ? LONG_TITLE : prose.text(4), texts, 1.7e9 + at * 1e5);
    return Buffer.from(`${at === 0 ? '[' : ','}${JSON.stringify(item)}`);
  });
  const { words } = prose;
  const queries = [0, 1, 2].flatMap((at) => [
    words[2000 + at],
    words[120 + at],
    `${words[110 + at]} ${words[150 + at]}`,
    `${words[130 + at]} ${words[300 + at].slice(0, 5)}`,
    words[5000 + at],
  ]);
  return { bytes: Buffer.concat([...items, Buffer.from(']')]), queries };
}
