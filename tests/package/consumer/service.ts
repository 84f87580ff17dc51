import { ChatService, type HookMessageWriter, ToolParameters, defineTool, openAICompatible } from 'chatkeep';

const tide = defineTool<{ port: string }>({
  name: 'tide',
  parameters: { type: 'object', properties: { port: { type: 'string' } }, required: ['port'] },
  execute: ({ port }, { signal }) => ({ port: port.trim(), late: signal.aborted }),
});
defineTool({ name: 'wind', parameters: new ToolParameters({}), execute: () => 'Calm' });
const ai = openAICompatible({ baseURL: 'http://localhost/v1', model: 'm' });
const service = await ChatService.create({
  ai,
  tools: [tide],
  systemPrompt: 'Be brief',
  contextWindow: { maxTokens: 900 },
});

export const ids: string[] = service
  .chat()
  .messages()
  .map(({ id }) => id);
export const draft: string | undefined = service.getSnapshot().draft?.content;
export const queue: HookMessageWriter = service.queue();
service
  .stream()
  .hook()
  .chunks('content')
  .do(({ text }) => text.trim());

// @ts-expect-error There is no such option.
await ChatService.create({ ai, sytemPrompt: '' });
service
  .stream()
  .hook()
  .chunks('finish')
  // @ts-expect-error A finish has no text.
  .do(({ text }) => text);
