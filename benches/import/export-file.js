import { open } from 'node:fs/promises';
import { newProse } from '../support/prose.js';
import { conversation } from './conversation.js';

/** The first conversation is far longer than the rest, since the longest sets the peak of memory. */
const LONGEST = 5000;

/** Writes a made-up ChatGPT export of at least `size` bytes. */
export async function writeExport(path, size) {
  const prose = newProse(2);
  const texts = Array.from({ length: 2000 }, () => prose.text(prose.between(20, 600)));
  const file = await open(path, 'w');
  const made = { bytes: 0, conversations: 0, messages: 0, longestBytes: 0 };
  while (made.bytes < size) {
    const length = made.conversations ? prose.between(20, 400) : LONGEST;
    const chosen = Array.from({ length }, () => texts[prose.between(0, texts.length - 1)]);
    const text =
      (made.conversations ? ',' : '[') +
      JSON.stringify(conversation(`c${made.conversations++}`, prose.text(4), chosen));
    await file.appendFile(text);
    made.bytes += text.length;
    made.messages += length;
    made.longestBytes = Math.max(made.longestBytes, text.length);
  }
  await file.appendFile(']');
  await file.close();
  return made;
}
