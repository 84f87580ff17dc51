import Session, { ChatEntity, DBOPFS, PersistentAIChatSession, ToolCallRouter } from 'chatkeep';
import { ChatLibrary, type ChatSummary, recallTool } from 'chatkeep/library';
import { DBOPFS as SlimDBOPFS, init } from 'chatkeep/slim';

await init();

// Both entries give the same classes.
const storage: DBOPFS = new SlimDBOPFS({ applicationId: 'notes', backend: 'memory' });

export const session: PersistentAIChatSession = await Session.create({
  storage,
  chatEntity: new ChatEntity('Be brief'),
  chat: async ({ messages }) => ({ message: { role: 'assistant', content: `I got ${messages.length}` } }),
});

const result = await session.stream({ message: { content: 'Swim?' } }, { onChunk: (text) => void text.trim() });
export const answer: string = result.message.content;
export const contents: string[] = (await session.transcript()).map(({ content }) => content);

for (const call of result.message.tool_calls ?? []) {
  const content = String(await ToolCallRouter.handleResponse(result, { tide: ({ message }) => message.trim() }));
  await session.send({ message: { role: 'tool', tool_call_id: call.id, content } });
}

const library = new ChatLibrary(storage);
export const chats: ChatSummary[] = await library.list();
export const restored: string[] = (await library.import(await library.export())).imported;

const typed = new ChatLibrary<{ project: string }, { vote: number }>(storage);
const page = await typed.read('a.jsonl', { through: 'id' });
export const vote: number | undefined = page.kind === 'service' ? page.messages[0]?.metadata?.vote : undefined;
export const texts: string[] = page.messages.map(({ content }) => content);
export const tokens: number | undefined = (await typed.list({ where: { project: null }, limit: 1 }))[0]?.usage
  .inputTokens;
export const tool = recallTool(typed, { where: { project: 'boat' } });

// @ts-expect-error The metadata has no such key.
await typed.search('tide', { where: { projekt: 'boat' } });
// @ts-expect-error A project is text.
recallTool(typed, { where: { project: 1 } });
// @ts-expect-error There is no such format.
await library.export({ format: 'pdf' });
// @ts-expect-error There is no such back end.
new DBOPFS({ backend: 'floppy' });
// @ts-expect-error Content is text.
await session.send({ message: { content: 42 } });
// @ts-expect-error A tool result names its call.
await session.send({ message: { role: 'tool', content: 'Low' } });
// @ts-expect-error A result has no such field.
export const usage = result.usage;
