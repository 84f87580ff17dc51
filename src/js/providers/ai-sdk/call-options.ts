// A request's body as the options of a language model's call.
import type { LanguageModelV4CallOptions, LanguageModelV4Message } from '@ai-sdk/provider';
import { type Body, type ContentPart, type Message, type Metadata, fileOf, partsOf, textOf } from '../events.js';

type UserPart = Extract<LanguageModelV4Message, { role: 'user' }>['content'][number];

interface Options extends Body {
  tool_choice?: 'auto' | 'none' | 'required' | { function: { name: string } };
  response_format?: { type: string; json_schema?: object };
  stop?: string | string[];
  providerOptions?: Metadata;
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
export function callOptions(
  body: Options,
  model: { provider: string; specificationVersion: string },
): LanguageModelV4CallOptions {
  const { messages, tools, tool_choice: choice, response_format: format, stop, ...others } = body;
  const names = new Map(
    messages.flatMap(({ tool_calls = [] }) => tool_calls.map((call) => [call.id, call.function.name])),
  );
  // A provider's own tool has no `function`, and is in the SDK's form already.
  const toolOf = ({ function: own, ...given }: { function?: { parameters: object } }): object =>
    own ? { type: 'function', ...own, parameters: undefined, inputSchema: own.parameters } : given;
  return {
    ...Object.fromEntries(Object.entries(others).map(([key, value]) => [RENAMED[key] ?? key, value])),
    ...providerOptions(body, model),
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
  body: Options,
  { provider, specificationVersion }: { provider: string; specificationVersion: string },
): object {
  const [name = '', api] = provider.split('.');
  const own = {
    // Otherwise the history is sent as references to items, which the server forgets after 30 days.
    ...(api === 'responses' && { store: body.store ?? false }),
    ...(body.reasoning_effort !== undefined &&
      specificationVersion !== 'v4' && { reasoningEffort: body.reasoning_effort }),
    ...(body.parallel_tool_calls !== undefined &&
      (name === 'anthropic'
        ? { disableParallelToolUse: !body.parallel_tool_calls }
        : { parallelToolCalls: body.parallel_tool_calls })),
  };
  return Object.keys(own).length > 0
    ? { providerOptions: { ...body.providerOptions, [name]: { ...own, ...body.providerOptions?.[name] } } }
    : {};
}

function promptMessage(message: Message, toolNames: Map<string, string>, version: string): LanguageModelV4Message {
  const { role, tool_call_id: toolCallId = '' } = message;
  const text = textOf(message);
  switch (role) {
    case 'user':
      return { role, content: partsOf(message).map((part) => userPart(part, version)) };
    case 'tool':
      return {
        role,
        content: [
          {
            type: 'tool-result',
            toolCallId,
            toolName: toolNames.get(toolCallId) ?? '',
            output: { type: 'text', value: text },
          },
        ],
      };
    case 'assistant':
      return {
        role,
        content: [
          ...(message.reasoning_details ?? []).map(({ text = '', metadata }) => ({
            type: 'reasoning' as const,
            text,
            providerOptions: metadata as never,
          })),
          ...(text ? [{ type: 'text' as const, text, providerOptions: message.extra_content as never }] : []),
          ...(message.tool_calls ?? []).map((call) => ({
            type: 'tool-call' as const,
            toolCallId: call.id,
            toolName: call.function.name,
            input: JSON.parse(call.function.arguments) as unknown,
            providerOptions: call.extra_content as never,
          })),
        ],
      };
    default:
      return { role: 'system', content: text };
  }
}

function userPart(part: ContentPart, version: string): UserPart {
  if (part.type === 'text') return part;
  const { url, data, ...file } = fileOf(part);
  const wrapped =
    data === undefined ? ({ type: 'url', url: new URL(url) } as const) : ({ type: 'data', data } as const);
  // Before specification 4, the data is not wrapped.
  return { type: 'file', ...file, data: version === 'v4' ? wrapped : ((data ?? new URL(url)) as never) };
}
