// Objects and not TypeScript enums, so that the plain strings are accepted too.

export const ChatRole = {
  System: 'system',
  Developer: 'developer',
  User: 'user',
  Assistant: 'assistant',
  Tool: 'tool',
  Reasoning: 'reasoning',
} as const;
export type ChatRole = ValueOf<typeof ChatRole>;

export const ChatMessageOrigin = { User: 'user', Model: 'model', Hook: 'hook', Tool: 'tool', System: 'system' } as const;
export type ChatMessageOrigin = ValueOf<typeof ChatMessageOrigin>;

export const FinishReason = { Stop: 'stop', ToolCalls: 'tool_calls', Length: 'length', Aborted: 'aborted' } as const;
/** A server's own word, such as `content_filter`, is passed on as it is. */
export type FinishReason = ValueOf<typeof FinishReason> | (string & {});

export const ChunkType = {
  Content: 'content',
  Reasoning: 'reasoning',
  ToolCallDelta: 'tool_call_delta',
  Finish: 'finish',
} as const;
export type ChunkType = ValueOf<typeof ChunkType>;

export const StreamEventType = ChunkType;
export type StreamEventType = ChunkType;

export const ResultStatus = { Success: 'success', Error: 'error' } as const;
export type ResultStatus = ValueOf<typeof ResultStatus>;

export const PropertyType = {
  String: 'string',
  Number: 'number',
  Integer: 'integer',
  Boolean: 'boolean',
  Array: 'array',
  Object: 'object',
} as const;
export type PropertyType = ValueOf<typeof PropertyType>;

export const ReasoningEffort = {
  None: 'none',
  Minimal: 'minimal',
  Low: 'low',
  Medium: 'medium',
  High: 'high',
  XHigh: 'xhigh',
} as const;
export type ReasoningEffort = ValueOf<typeof ReasoningEffort>;

export const ToolChoice = { None: 'none', Auto: 'auto', Required: 'required' } as const;
export type ToolChoice = ValueOf<typeof ToolChoice>;

export const Verbosity = { Low: 'low', Medium: 'medium', High: 'high' } as const;
export type Verbosity = ValueOf<typeof Verbosity>;

type ValueOf<Enum> = Enum[keyof Enum];
