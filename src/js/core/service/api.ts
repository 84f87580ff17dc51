export { chatFromJSON } from './chat.js';
export { ChatServiceConfiguration, OpenAIChatServiceConfiguration } from '../../compat/configuration.js';
export { checkAttachment } from './attachments.js';
export { defineTool } from './define-tool.js';
export { toolResult } from './tool-result.js';
export * from './enums.js';
export {
  ChatHookBuilder,
  Hook,
  HookBuilderBase,
  MessageHookBuilder,
  StreamChunkFilterBuilder,
  StreamHookBuilder,
} from './hook.js';
export { OpenAIChatService } from '../../compat/openai-service.js';
export { Prompt, PromptContainer } from '../../compat/prompt.js';
export { ChatService } from './service.js';
export { ResultBuilder, Tool, ToolPackage } from './tool.js';
export { ObjectPropertyBuilder, ToolParameterProperty, ToolParameters } from '../../compat/tool-parameters.js';

export type { Environment, FileSource, FileText } from '../../compat/configuration.js';
export type { HasHooks, ServiceHookBuilder, ToolHookBuilder } from './hook.js';
export type * from './interfaces.js';
export type { PromptComponent } from '../../compat/prompt.js';
export type { ServiceOptions } from './service.js';
