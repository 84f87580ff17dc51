import { ChatService, defineTool } from 'chatkeep';
import { durableOptions, watch } from '../stored.js';
import { TOOL } from '../tool.js';

export async function open(setup) {
  const tools = [defineTool({ ...TOOL, execute: (args) => setup.execute(args) })];
  const service = await ChatService.create({ tools, ...(await durableOptions('service', setup)) });
  watch(service, setup);
  const chat = {
    async send(content) {
      await service.chat().user(content);
      chat.questionSavedAt = performance.now();
      await service.send();
    },
    answer: () => service.getSnapshot().messages.at(-1).content,
    length: () => service.getSnapshot().messages.length,
  };
  return chat;
}
