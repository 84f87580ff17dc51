// Objects and not TypeScript enums, so that the plain strings are accepted too. The namespaces let a
// member stand as a type, as an enum's can.
/* eslint @typescript-eslint/no-namespace: ['error', { allowDeclarations: true }] */

export const ChatRole = {
  System: 'system',
  Developer: 'developer',
  User: 'user',
  Assistant: 'assistant',
  Tool: 'tool',
  Reasoning: 'reasoning',
} as const;
export type ChatRole = ValueOf<typeof ChatRole>;
export declare namespace ChatRole {
  type System = 'system';
  type Developer = 'developer';
  type User = 'user';
  type Assistant = 'assistant';
  type Tool = 'tool';
  type Reasoning = 'reasoning';
}

export const ChatMessageOrigin = {
  User: 'user',
  Model: 'model',
  Hook: 'hook',
  Tool: 'tool',
  System: 'system',
} as const;
export type ChatMessageOrigin = ValueOf<typeof ChatMessageOrigin>;
export declare namespace ChatMessageOrigin {
  type User = 'user';
  type Model = 'model';
  type Hook = 'hook';
  type Tool = 'tool';
  type System = 'system';
}

export const FinishReason = { Stop: 'stop', ToolCalls: 'tool_calls', Length: 'length', Aborted: 'aborted' } as const;
/** A server's own word, such as `content_filter`, is passed on as it is. */
export type FinishReason = ValueOf<typeof FinishReason> | (string & {});
export declare namespace FinishReason {
  type Stop = 'stop';
  type ToolCalls = 'tool_calls';
  type Length = 'length';
  type Aborted = 'aborted';
}

export const ChunkType = {
  Content: 'content',
  Reasoning: 'reasoning',
  ToolCallDelta: 'tool_call_delta',
  Finish: 'finish',
} as const;
export type ChunkType = ValueOf<typeof ChunkType>;
export declare namespace ChunkType {
  type Content = 'content';
  type Reasoning = 'reasoning';
  type ToolCallDelta = 'tool_call_delta';
  type Finish = 'finish';
}

export const StreamEventType = ChunkType;
export type StreamEventType = ChunkType;
export declare namespace StreamEventType {
  type Content = 'content';
  type Reasoning = 'reasoning';
  type ToolCallDelta = 'tool_call_delta';
  type Finish = 'finish';
}

export const ResultStatus = { Success: 'success', Error: 'error' } as const;
export type ResultStatus = ValueOf<typeof ResultStatus>;
export declare namespace ResultStatus {
  type Success = 'success';
  type Error = 'error';
}

export const PropertyType = {
  String: 'string',
  Number: 'number',
  Integer: 'integer',
  Boolean: 'boolean',
  Array: 'array',
  Object: 'object',
} as const;
export type PropertyType = ValueOf<typeof PropertyType>;
export declare namespace PropertyType {
  type String = 'string';
  type Number = 'number';
  type Integer = 'integer';
  type Boolean = 'boolean';
  type Array = 'array';
  type Object = 'object';
}

export const ReasoningEffort = {
  None: 'none',
  Minimal: 'minimal',
  Low: 'low',
  Medium: 'medium',
  High: 'high',
  XHigh: 'xhigh',
} as const;
export type ReasoningEffort = ValueOf<typeof ReasoningEffort>;
export declare namespace ReasoningEffort {
  type None = 'none';
  type Minimal = 'minimal';
  type Low = 'low';
  type Medium = 'medium';
  type High = 'high';
  type XHigh = 'xhigh';
}

export const ToolChoice = { None: 'none', Auto: 'auto', Required: 'required' } as const;
export type ToolChoice = ValueOf<typeof ToolChoice>;
export declare namespace ToolChoice {
  type None = 'none';
  type Auto = 'auto';
  type Required = 'required';
}

export const Verbosity = { Low: 'low', Medium: 'medium', High: 'high' } as const;
export type Verbosity = ValueOf<typeof Verbosity>;
export declare namespace Verbosity {
  type Low = 'low';
  type Medium = 'medium';
  type High = 'high';
}

type ValueOf<Enum> = Enum[keyof Enum];
