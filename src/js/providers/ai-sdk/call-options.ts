// A request as the options of a language model's call.
import type { LanguageModelV4CallOptions, LanguageModelV4Message } from '@ai-sdk/provider';
import { type Message, type Metadata, type ModelRequest, fileOf, textOf } from '../port.js';
import { type Piece, piecesOf } from './blocks.js';

type UserPart = Extract<LanguageModelV4Message, { role: 'user' }>['content'][number];

type Options = ModelRequest['options'] & {
  tool_choice?: 'auto' | 'none' | 'required' | { function: { name: string } };
  response_format?: { type: string; json_schema?: { strict?: boolean } };
  stop?: string | string[];
  providerOptions?: Metadata;
};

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
export function callOptions(
  { messages, options }: ModelRequest,
  model: { provider: string; specificationVersion: string },
): LanguageModelV4CallOptions {
  const { tools, tool_choice: choice, response_format: format, stop, ...others } = options as Options;
  const names = new Map(messages.flatMap(({ calls }) => calls.map((call) => [call.id, call.name])));
  // A provider's own tool has no `function`, and is in the SDK's form already.
  const toolOf = ({ function: own, ...given }: { function?: { parameters: object } }): object =>
    own ? { type: 'function', ...own, parameters: undefined, inputSchema: own.parameters } : given;
  return {
    ...Object.fromEntries(Object.entries(others).map(([key, value]) => [RENAMED[key] ?? key, value])),
    ...providerOptions(options, model),
    prompt: messages.map((message) => promptMessage(message, names, model.specificationVersion)),
    ...(stop && { stopSequences: [stop].flat() }),
    ...(format && format.type !== 'text' && { responseFormat: { type: 'json', ...format.json_schema } }),
    ...(tools && { tools: tools.map(toolOf) as never }),
    ...(choice && {
      toolChoice: typeof choice === 'string' ? { type: choice } : { type: 'tool', toolName: choice.function.name },
    }),
  };
}

/** The options that the SDK has no common name for, or had none before specification 4. */
function providerOptions(
  options: Options,
  { provider, specificationVersion }: { provider: string; specificationVersion: string },
): object {
  const [name = '', api] = provider.split('.');
  const own = {
    // Otherwise the history is sent as references to items, which the server forgets after 30 days.
    ...(api === 'responses' && { store: options.store ?? false }),
    ...(options.reasoning_effort !== undefined &&
      specificationVersion !== 'v4' && { reasoningEffort: options.reasoning_effort }),
    // The SDK's providers take a schema for strict unless they are told otherwise, where OpenAI's API does the opposite.
    ...(options.response_format?.json_schema &&
      !options.response_format.json_schema.strict && { strictJsonSchema: false }),
    ...(options.parallel_tool_calls !== undefined &&
      (name === 'anthropic'
        ? { disableParallelToolUse: !options.parallel_tool_calls }
        : { parallelToolCalls: options.parallel_tool_calls })),
  };
  return Object.keys(own).length > 0
    ? { providerOptions: { ...options.providerOptions, [name]: { ...own, ...options.providerOptions?.[name] } } }
    : {};
}

function promptMessage(message: Message, toolNames: Map<string, string>, version: string): LanguageModelV4Message {
  const { role, callId: toolCallId = '' } = message;
  const text = textOf(message);
  switch (role) {
    case 'user':
      return { role, content: message.parts.map((part) => userPart(part, version)) };
    case 'tool':
      return {
        role,
        content: [
          {
            type: 'tool-result',
            toolCallId,
            toolName: toolNames.get(toolCallId) ?? '',
            output: { type: message.outcome ? 'error-text' : 'text', value: text },
          },
        ],
      };
    case 'assistant':
      return { role, content: piecesOf(message).map(assistantPart) as never };
    default:
      return { role: 'system', content: text };
  }
}

function assistantPart(piece: Piece): object {
  if (piece.type === 'part') return piece.part;
  if (piece.type !== 'call') return { type: piece.type, text: piece.text, providerOptions: piece.metadata };
  const { id: toolCallId, name: toolName, arguments: input, metadata: providerOptions } = piece.call;
  return { type: 'tool-call', toolCallId, toolName, input: JSON.parse(input), providerOptions };
}

function userPart(part: Message['parts'][number], version: string): UserPart {
  if (part.type === 'text') return part;
  const { url, data, ...file } = fileOf(part);
  const wrapped =
    data === undefined ? ({ type: 'url', url: new URL(url) } as const) : ({ type: 'data', data } as const);
  // Before specification 4, the data is not wrapped.
  return { type: 'file', ...file, data: version === 'v4' ? wrapped : ((data ?? new URL(url)) as never) };
}
