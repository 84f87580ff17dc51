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

const typed = await ChatService.create<{ topic: string }>({
  ai,
  prepare: ({ messages }) => ({ context: messages[0]?.metadata?.topic?.trim() }),
  prepareStep: ({ step, messages }) => (step > 0 ? { systemPrompt: messages[0]?.metadata?.topic } : undefined),
  stopWhen: ({ usage }) => usage.inputTokens > 50_000,
  onEvent: (event) => event.type === 'tool-start' && event.callId,
});
export const anyService: ChatService<object> = typed;
export const isOffline = typed.getSnapshot().error?.code === 'AI_CHAT_NETWORK';
export const reply: string | undefined = (await typed.retry({ request: { model: 'large' } })).message?.content;

// @ts-expect-error There is no such code.
export const isMistyped = typed.getSnapshot().error?.code === 'AI_CHAT_NETWROK';
// @ts-expect-error The metadata has no such key.
typed.config.prepare = ({ messages }) => ({ context: messages[0]?.metadata?.subject });
// @ts-expect-error A model goes in `request`.
await typed.regenerate(undefined, { model: 'large' });
