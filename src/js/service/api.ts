export { chatFromJSON } from './chat.js';
export { ChatServiceConfiguration, OpenAIChatServiceConfiguration } from './configuration.js';
export { defineTool } from './define-tool.js';
export * from './enums.js';
export {
  ChatHookBuilder,
  Hook,
  HookBuilderBase,
  MessageHookBuilder,
  StreamChunkFilterBuilder,
  StreamHookBuilder,
} from './hook.js';
export { OpenAIChatService } from './openai-service.js';
export { Prompt, PromptContainer } from './prompt.js';
export { ChatService } from './service.js';
export { ResultBuilder, Tool, ToolPackage } from './tool.js';
export { ObjectPropertyBuilder, ToolParameterProperty, ToolParameters } from './tool-parameters.js';

export type { Environment, FileSource, FileText } from './configuration.js';
export type { HasHooks, ServiceHookBuilder, ToolHookBuilder } from './hook.js';
export type * from './interfaces.js';
export type { CompletionsClient } from './openai-service.js';
export type { PromptComponent } from './prompt.js';
export type { ServiceOptions } from './service.js';
