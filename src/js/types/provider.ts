import type { Extras, ModelMessage, ToolCall } from './messages.js';

export interface ToolDefinition {
  type: 'function';
  function: {
    name: string;
    description?: string;
    /** A JSON Schema. A session needs it to require `message`, a string with a `minLength`. */
    parameters: object;
    strict?: boolean;
  };
}

/** Passed on to the provider. */
export interface RequestOptions extends Extras {
  tools?: readonly ToolDefinition[];
  parallelToolCalls?: boolean;
  parallel_tool_calls?: boolean;
}

export interface ChatRequest extends RequestOptions {
  messages: ModelMessage[];
  signal?: AbortSignal;
}

export interface ReplyMessage {
  role?: 'assistant';
  content?: string | null;
  tool_calls?: readonly object[] | null;
  reasoning_content?: string | null;
}

export interface MessageReply {
  message: ReplyMessage;
  provider?: string | null;
  model?: string | null;
  done?: boolean;
  doneReason?: string | null;
  promptEvalCount?: number | null;
  evalCount?: number | null;
}

export interface ChoicesReply {
  choices: readonly { message: ReplyMessage; finish_reason?: string | null; index?: number }[];
  provider?: string | null;
  model?: string | null;
  usage?: { prompt_tokens?: number; completion_tokens?: number; total_tokens?: number } | null;
}

export type ProviderReply = MessageReply | ChoicesReply;

export type ChatFunction = (request: ChatRequest) => ProviderReply | PromiseLike<ProviderReply>;

/** All of these may call back into the session. */
export interface StreamHandlers {
  onChunk?: (text: string, displayId?: string, isThinking?: boolean) => unknown;
  onDataChunk?: (chunk: unknown, id?: unknown) => unknown;
  /** Gets the provider's reply before it is checked. */
  onDataResult?: (completion: unknown, id?: unknown) => unknown;
  /**
   * Awaited for each call once the reply is checked, and before the turn is saved. A throw fails the
   * turn. Show the call here, and run it from the turn's result.
   */
  onToolCall?: (call: ToolCall, displayId?: string, details?: { choiceIndex: number }) => unknown;
}

export interface StreamRequest extends ChatRequest, Required<StreamHandlers> {
  /** The last value given is the reply. Without one, the return value is. */
  onResponse: (completion: ProviderReply | string, id?: unknown, isThinking?: boolean) => unknown;
}

export interface AI {
  fetchRequest(request: ChatRequest): ProviderReply | PromiseLike<ProviderReply>;
  streamRequest?(request: StreamRequest): unknown;
}

/** The `openai` client, WebLLM's engine, or anything else of this shape. */
export interface CompletionsClient {
  chat: { completions: { create(body: never, options: never): unknown } };
  interruptGenerate?(): unknown;
}
