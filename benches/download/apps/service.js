import { ChatService, defineTool, init, openAICompatible } from 'chatkeep/slim';
import { TOOL } from '../../peers/tool.js';

export async function ask(content, { settings, execute, show }) {
  await init();
  const service = await ChatService.create({
    ai: openAICompatible(settings),
    chatFileName: 'service.jsonl',
    tools: [defineTool({ ...TOOL, execute })],
  });
  service.subscribe(() => show(service.getSnapshot().draft?.content));
  await service.chat().user(content);
  await service.send();
}
