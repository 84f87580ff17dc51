import { open } from 'node:fs/promises';
import { newProse } from '../support/prose.js';

/** The first conversation is far longer than the rest, since the longest sets the peak of memory. */
const LONGEST = 5000;

function conversation(id, length, prose, texts) {
  const mapping = { root: { id: 'root', parent: null, message: null } };
  for (let at = 0; at < length; at++) {
    const message = {
      id: `${id}-${at}`,
      author: { role: at % 2 ? 'assistant' : 'user', name: null, metadata: {} },
      create_time: 1.7e9 + at,
      content: { content_type: 'text', parts: [texts[prose.between(0, texts.length - 1)]] },
      status: 'finished_successfully',
      recipient: 'all',
      metadata: {},
    };
    mapping[message.id] = { id: message.id, parent: at ? `${id}-${at - 1}` : 'root', message };
  }
  return { id, title: prose.text(4), create_time: 1.7e9, current_node: `${id}-${length - 1}`, mapping };
}

/** Writes a made-up ChatGPT export of at least `size` bytes. */
export async function writeExport(path, size) {
  const prose = newProse(2);
  const texts = Array.from({ length: 2000 }, () => prose.text(prose.between(20, 600)));
  const file = await open(path, 'w');
  const made = { bytes: 0, conversations: 0, messages: 0, longestBytes: 0 };
  while (made.bytes < size) {
    const length = made.conversations ? prose.between(20, 400) : LONGEST;
    const text = (made.conversations ? ',' : '[') + JSON.stringify(conversation(`c${made.conversations++}`, length, prose, texts));
    await file.appendFile(text);
    made.bytes += text.length;
    made.messages += length;
    made.longestBytes = Math.max(made.longestBytes, text.length);
  }
  await file.appendFile(']');
  await file.close();
  return made;
}
