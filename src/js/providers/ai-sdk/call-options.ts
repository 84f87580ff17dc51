// An OpenAI request body as the options of a language model's call.

import type { LanguageModelV4CallOptions, LanguageModelV4Message, SharedV4ProviderMetadata } from '@ai-sdk/provider';
import type { ToolDefinition } from '../../types/provider.js';

type Metadata = SharedV4ProviderMetadata;
type Content = string | ({ type: 'text'; text: string } | { type: 'image_url'; image_url: { url: string } })[];
type UserPart = Extract<LanguageModelV4Message, { role: 'user' }>['content'][number];

interface Message {
  role: 'system' | 'developer' | 'user' | 'assistant' | 'tool';
  content: Content;
  tool_call_id?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string }; extra_content?: Metadata }[];
  reasoning_details?: { text?: string; metadata?: Metadata }[];
  extra_content?: Metadata;
}

/** The transport has made its messages valid, and left only this model's own metadata in them. */
export interface Body {
  messages: Message[];
  tools?: ToolDefinition[];
  tool_choice?: 'auto' | 'none' | 'required' | { function: { name: string } };
  response_format?: { type: string; json_schema?: object };
  stop?: string | string[];
  [option: string]: unknown;
}

const RENAMED = {
  max_tokens: 'maxOutputTokens',
  max_completion_tokens: 'maxOutputTokens',
  top_p: 'topP',
  top_k: 'topK',
  presence_penalty: 'presencePenalty',
  frequency_penalty: 'frequencyPenalty',
  reasoning_effort: 'reasoning',
} as Record<string, string | undefined>;

/** Other options, such as `temperature` and `providerOptions`, pass under their own names. */
export function callOptions(body: Body, version: string): LanguageModelV4CallOptions {
  const { messages, tools, tool_choice: choice, response_format: format, stop, ...others } = body;
  const names = new Map(messages.flatMap(({ tool_calls = [] }) => tool_calls.map((call) => [call.id, call.function.name])));
  return {
    ...Object.fromEntries(Object.entries(others).map(([key, value]) => [RENAMED[key] ?? key, value])),
    prompt: messages.map((message) => promptMessage(message, names, version)),
    ...(stop && { stopSequences: [stop].flat() }),
    ...(format && format.type !== 'text' && { responseFormat: { type: 'json', ...format.json_schema } }),
    ...(tools && { tools: tools.map(({ function: { parameters, ...tool } }) => ({ type: 'function', ...tool, inputSchema: parameters })) }),
    ...(choice && { toolChoice: typeof choice === 'string' ? { type: choice } : { type: 'tool', toolName: choice.function.name } }),
  };
}

function promptMessage(message: Message, toolNames: Map<string, string>, version: string): LanguageModelV4Message {
  const { role, content, tool_call_id: toolCallId = '' } = message;
  const parts = typeof content === 'string' ? [{ type: 'text', text: content } as const] : content;
  const text = parts.map((part) => (part.type === 'text' ? part.text : '')).join('');
  switch (role) {
    case 'user':
      return { role, content: parts.map((part) => (part.type === 'text' ? part : image(part.image_url.url, version))) };
    case 'tool':
      return { role, content: [{ type: 'tool-result', toolCallId, toolName: toolNames.get(toolCallId) ?? '', output: { type: 'text', value: text } }] };
    case 'assistant':
      return {
        role,
        content: [
          ...(message.reasoning_details ?? []).map(({ text = '', metadata }) => ({ type: 'reasoning' as const, text, providerOptions: metadata })),
          ...(text ? [{ type: 'text' as const, text, providerOptions: message.extra_content }] : []),
          ...(message.tool_calls ?? []).map((call) => ({
            type: 'tool-call' as const,
            toolCallId: call.id,
            toolName: call.function.name,
            input: JSON.parse(call.function.arguments) as unknown,
            providerOptions: call.extra_content,
          })),
        ],
      };
    default:
      return { role: 'system', content: text };
  }
}

function image(url: string, version: string): UserPart {
  const [prefix, mediaType = 'image/*'] = /^data:([^;,]+);base64,/.exec(url) ?? [];
  const data = prefix ? ({ type: 'data', data: url.slice(prefix.length) } as const) : ({ type: 'url', url: new URL(url) } as const);
  // Before specification 4, the data is not wrapped.
  return { type: 'file', mediaType, data: version === 'v4' ? data : ((data.type === 'data' ? data.data : data.url) as never) };
}
