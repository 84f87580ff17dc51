import { check } from '../support/check.js';
import { mockModel, textReply } from '../support/model.js';

export async function open(entry, className) {
  const { settings } = mockModel([textReply(['Hello'])]);
  const isSession = className !== 'ChatService';
  const start = performance.now();
  const chatkeep = await import(entry);
  await chatkeep.init?.();
  const options = {
    ai: chatkeep.openAICompatible(settings),
    chatFileName: `${crypto.randomUUID()}.jsonl`,
    ...(isSession && { memory: false }),
  };
  const chat = await chatkeep[className].create(options);
  const readyMs = performance.now() - start;
  await (isSession
    ? chat.stream({ message: { content: 'Hi' } })
    : chat
        .chat()
        .user('Hi')
        .then(() => chat.send()));
  const firstTurnMs = performance.now() - start - readyMs;
  check(chat.getSnapshot().messages.at(-1).content === 'Hello', 'the answer');
  return { readyMs, firstTurnMs };
}
