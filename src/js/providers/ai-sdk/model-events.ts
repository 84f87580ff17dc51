// A language model's stream as events.
import type { LanguageModelV4StreamPart } from '@ai-sdk/provider';
import { Calls } from '../calls.js';
import { type Counts, type ModelEvent, alive, itemsOf, plain } from '../port.js';
import { jsonOrText } from '../remote-agent.js';
import { Blocks } from './blocks.js';
import { failure, reasonOf } from './parts.js';

export type Part = LanguageModelV4StreamPart;
type Finish = Extract<Part, { type: 'finish' }>;

/** Specification 2 has plain numbers where the later ones have objects. */
function countsOf({ usage, providerMetadata = {} }: Finish): Counts {
  const { inputTokens: input, outputTokens: output, ...older } = usage;
  // The specification has no place for a price. OpenRouter and Vercel's gateway give one in their metadata.
  const prices = [usage.raw, ...Object.values(providerMetadata).flatMap((own) => [own, own?.usage])];
  const cost = prices.map((holder) => Object(holder).cost).find((price) => price !== undefined);
  if (typeof input !== 'object') {
    const { cachedInputTokens: cachedTokens, reasoningTokens } = older as Record<string, number | undefined>;
    return { inputTokens: input, outputTokens: output as unknown as number, cachedTokens, reasoningTokens, cost };
  }
  const [cachedTokens, reasoningTokens] = [input.cacheRead, output.reasoning];
  return { inputTokens: input.total, outputTokens: output.total, cachedTokens, reasoningTokens, cost };
}

/** A call that the provider ran itself, or its result, as a part of a later prompt. */
function promptPartOf(part: Extract<Part, { type: 'tool-call' | 'tool-result' }>): object {
  const { type, toolCallId, toolName, providerMetadata: providerOptions } = part;
  const shared = { type, toolCallId, toolName, providerOptions };
  if (part.type === 'tool-call') return { ...shared, input: jsonOrText(part.input || '{}'), providerExecuted: true };
  const form = part.isError ? 'error-json' : typeof part.result === 'string' ? 'text' : 'json';
  return { ...shared, output: { type: form, value: part.result } };
}

/** Undefined for what providers send when their stream ends early. */
function finishReasonOf({ finishReason }: Finish): string | undefined {
  const { unified, raw } =
    typeof finishReason === 'string' ? { unified: finishReason as string, raw: undefined } : finishReason;
  const isEarly =
    unified === 'interrupted' ||
    unified === 'unknown' ||
    (unified === 'other' && typeof finishReason !== 'string' && !raw);
  return isEarly ? undefined : unified === 'other' || unified === 'error' ? (raw ?? unified) : reasonOf(unified);
}

/** Before specification 4, `data` is the base64 or the bytes themselves. */
function urlOf({ data: given, mediaType }: Extract<Part, { type: 'file' }>): string {
  if (given.type === 'url') return String(given.url);
  const data = given.type === 'data' ? given.data : (given as string | Uint8Array);
  return `data:${mediaType};base64,${typeof data === 'string' ? data : btoa(Array.from(data, (byte) => String.fromCharCode(byte)).join(''))}`;
}

export async function* modelEvents(
  parts: ReadableStream<Part>,
  model: { provider: string; modelId: string },
): AsyncGenerator<ModelEvent> {
  const [blocks, calls] = [new Blocks(), new Calls()];
  const envelope: Record<string, unknown> = { provider: model.provider, model: model.modelId };
  for await (const part of itemsOf(parts)) {
    switch (part.type) {
      case 'text-start':
      case 'text-delta':
      case 'text-end':
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end':
        yield* alive(blocks.words(part));
        break;
      // A tool that the provider runs itself is not ours to run, and what it finds comes as sources.
      case 'tool-input-start':
        if (part.providerExecuted) yield { type: 'ping' };
        else yield* [blocks.call(part.id), calls.piece(part.id, '', part.toolName, part.providerMetadata)];
        break;
      case 'tool-input-delta':
        yield calls.has(part.id) ? calls.piece(part.id, part.delta) : { type: 'ping' };
        break;
      case 'tool-call':
        if (part.providerExecuted) {
          yield blocks.part(promptPartOf(part));
          break;
        }
        if (!calls.has(part.toolCallId)) yield blocks.call(part.toolCallId);
        yield* calls.end(part.toolCallId, part.input, part.toolName, part.providerMetadata);
        // Some servers give all their calls one id.
        calls.forget(part.toolCallId);
        break;
      case 'tool-result':
        yield part.preliminary ? { type: 'ping' } : blocks.part(promptPartOf(part));
        break;
      case 'custom':
        yield blocks.part({ type: part.type, kind: part.kind, providerOptions: part.providerMetadata });
        break;
      case 'source':
        yield {
          type: 'source',
          source: plain({ ...part, type: undefined, sourceType: undefined, providerMetadata: undefined }),
        };
        break;
      case 'file':
        yield { type: 'data', part: { type: 'file', data: { url: urlOf(part), mediaType: part.mediaType } } };
        break;
      case 'response-metadata':
        Object.assign(envelope, { id: part.id ?? envelope.id, model: part.modelId ?? envelope.model });
        break;
      case 'stream-start':
        for (const warning of part.warnings ?? []) console.warn(`chatkeep: ${model.modelId}:`, warning);
        break;
      case 'error':
        yield failure(part.error);
        break;
      case 'finish': {
        const reason = finishReasonOf(part);
        if (reason === 'error') yield failure('the model gave up');
        else if (reason) {
          const described = plain({ ...envelope, providerMetadata: part.providerMetadata });
          yield* [...blocks.flush(), { type: 'finish', reason, usage: countsOf(part), envelope: described } as const];
        }
        break;
      }
      default:
        yield { type: 'ping' };
    }
  }
}
