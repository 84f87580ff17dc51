// What our two contenders share.
import { DBOPFS, openAICompatible } from 'chatkeep';
import { APP, fileOf } from '../support/history.js';

let storage;

/** The options for a durable chat that has `history`, unless it is given a `chatFileName` that has its own. */
export async function durableOptions(kind, { settings, history, chatFileName, more }) {
  storage ??= new DBOPFS({ applicationId: APP });
  const options = {
    ...more,
    storage,
    chatFileName: chatFileName ?? `${crypto.randomUUID()}.jsonl`,
    ai: openAICompatible({ ...settings, model: 'bench-1' }),
  };
  if (history) await storage.writeFile('chats', options.chatFileName, fileOf(kind, history));
  return options;
}

export function watch(chat, { show, onWrite }) {
  if (show) {
    chat.subscribe(() => {
      const { draft } = chat.getSnapshot();
      show({ text: draft?.content, args: draft?.toolCalls[0]?.args });
    });
    chat.getSnapshot();
  }
  // Every byte that a turn adds to its chat passes through the worker.
  delete Worker.prototype.onWrite;
  if (onWrite) Worker.prototype.onWrite = onWrite;
}

const { postMessage } = Worker.prototype;
Worker.prototype.postMessage = function (message) {
  // The store's first method is `commit`.
  if (message.method === 'serve' && message.args[1] === 0) this.onWrite?.(new Blob(message.args[2]).size);
  postMessage.call(this, message);
};
