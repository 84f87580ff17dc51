// A language model's stream as events.
import type { LanguageModelV4StreamPart } from '@ai-sdk/provider';
import { Calls, type Counts, type ModelEvent, ending, itemsOf } from '../events.js';
import { Texts, failure, reasonOf } from './parts.js';

export type Part = LanguageModelV4StreamPart;
type Finish = Extract<Part, { type: 'finish' }>;

/** Specification 2 has plain numbers where the later ones have objects. */
function countsOf({ inputTokens: input, outputTokens: output, ...older }: Finish['usage']): Counts {
  if (typeof input === 'object')
    return { input: input.total, output: output.total, cached: input.cacheRead, reasoning: output.reasoning };
  const { cachedInputTokens: cached, reasoningTokens: reasoning } = older as Record<string, number | undefined>;
  return { input, output: output as unknown as number, cached, reasoning };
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
  const [texts, calls] = [new Texts(), new Calls()];
  const envelope: Record<string, unknown> = { provider: model.provider, model: model.modelId };
  for await (const part of itemsOf(parts)) {
    switch (part.type) {
      case 'text-start':
      case 'text-delta':
      case 'text-end':
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end':
        yield texts.take(part);
        break;
      // A tool that the provider runs itself is not ours to run, and what it finds comes as sources.
      case 'tool-input-start':
        yield part.providerExecuted ? { type: 'ping' } : calls.piece(part.id, '', part.toolName, part.providerMetadata);
        break;
      case 'tool-input-delta':
        yield calls.has(part.id) ? calls.piece(part.id, part.delta) : { type: 'ping' };
        break;
      case 'tool-call':
        yield part.providerExecuted
          ? { type: 'ping' }
          : calls.end(part.toolCallId, part.input, part.toolName, part.providerMetadata);
        break;
      case 'source':
        yield {
          type: 'source',
          source: JSON.parse(
            JSON.stringify({ ...part, type: undefined, sourceType: undefined, providerMetadata: undefined }),
          ),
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
        else if (reason)
          yield* ending(
            reason,
            countsOf(part.usage),
            { ...envelope, providerMetadata: part.providerMetadata },
            texts.extras(),
          );
        break;
      }
      default:
        yield { type: 'ping' };
    }
  }
}
