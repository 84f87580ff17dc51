/** Opens the chat, adds one turn, and gives what the chat held before and after. */
export async function holdTurn({ PersistentAIChatSession }, storage) {
  const chat = async ({ messages }) => ({ message: { role: 'assistant', content: `I got ${messages.length}` } });
  const session = await PersistentAIChatSession.create({ chat, storage, chatFileName: 'packed.jsonl', memory: false });
  const contents = async () => (await session.transcript()).map(({ content }) => content);
  const before = await contents();
  await session.send({ message: { content: 'Hello' } });
  return { backend: storage.backend, before, after: await contents() };
}

/** Holds a turn on the default back end, and puts the outcome in the page. */
export async function showTurn(chatkeep, applicationId) {
  const outcome = await holdTurn(chatkeep, new chatkeep.DBOPFS({ applicationId }));
  document.body.append(Object.assign(document.createElement('output'), { textContent: JSON.stringify(outcome) }));
}
