export { type AISDKTool, type FromToolsOptions, fromTools } from './adapters/ai-sdk-tools.js';
export { type LanguageModel, fromLanguageModel } from './providers/ai-sdk/language-model.js';
export {
  type UIMessageStreamOptions,
  type UIMessagesRequest,
  type UIRequest,
  type UIRequestChanges,
  uiMessageStream,
} from './providers/ai-sdk/ui-message-stream.js';
