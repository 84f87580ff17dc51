import { ChatService, DBOPFS, defineTool, openAICompatible } from 'chatkeep';

const storage = new DBOPFS({ applicationId: 'turns' });

export async function open(settings, tool, { isStored, ...options }) {
  const service = await ChatService.create({
    ai: openAICompatible({ ...settings, model: 'bench-1' }),
    tools: [defineTool({ name: 'count', ...tool })],
    maxToolCallRounds: Infinity,
    ...(isStored && { storage, chatFileName: `${crypto.randomUUID()}.jsonl` }),
    ...options,
  });
  service.subscribe(service.getSnapshot);
  return async (text) => (await service.send({ text })).message.content;
}
