// What the two databases have in common: reading the export, and making a request under a window.

/** The characters that fit into a window of 4,000 tokens. */
const WINDOW_CHARS = 16_000;

/** Gives `store` the chats of a ChatGPT export, fifty at a time. */
export async function inBatches(blob, store) {
  const chats = JSON.parse(await blob.text()).map(({ id, title, mapping, current_node }) => {
    const messages = [];
    for (let node = mapping[current_node]; node?.message; node = mapping[node.parent]) {
      const { author, content, create_time } = node.message;
      messages.push({ chat: id, role: author.role, content: content.parts.join(''), createdAt: create_time * 1000 });
    }
    return { chat: { name: id, title, updatedAt: messages[0].createdAt }, messages: messages.reverse() };
  });
  for (let at = 0; at < chats.length; at += 50) await store(chats.slice(at, at + 50));
}

/** Saves a question, asks `model` with the last of `shown` that fit, and saves its answer. */
export function turnsIn(chat, shown, save, model) {
  async function add(role, content) {
    const message = { chat, role, content, createdAt: Date.now() };
    await save(message);
    shown.push(message);
  }
  return {
    shown: () => shown,
    async send(text) {
      await add('user', text);
      let size = 0;
      const start = shown.findLastIndex(({ content }) => (size += content.length) > WINDOW_CHARS) + 1;
      const { message } = await model({ messages: shown.slice(start).map(({ role, content }) => ({ role, content })) });
      await add('assistant', message.content);
    },
  };
}
