import { type Body, callOptions } from './providers/ai-sdk/call-options.js';
import { type Part, asEventStream, asFailedResponse } from './providers/ai-sdk/response.js';
import { openAICompatible } from './providers/openai-compatible.js';
import type { OpenAICompatibleOptions, Transport } from './types/transport.js';

/** A language model of the AI SDK, of specification 2, 3 or 4. */
export interface LanguageModel {
  readonly specificationVersion: string;
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<{ stream: ReadableStream<{ type: string }> }>;
}

/**
 * An `ai` transport that asks `model`. It stands where the network does, below `openAICompatible`, and so
 * has the same valid requests, retries and errors.
 */
export function fromLanguageModel(
  model: LanguageModel,
  options: Pick<OpenAICompatibleOptions, 'maxRetries' | 'stallTimeout'> = {},
): Transport {
  if (typeof model?.doStream !== 'function' || !['v2', 'v3', 'v4'].includes(model.specificationVersion)) {
    throw new TypeError('fromLanguageModel takes a language model of specification v2, v3 or v4, such as anthropic(id) gives');
  }
  return openAICompatible({
    ...options,
    baseURL: `ai-sdk:${encodeURIComponent(model.provider)}`,
    model: model.modelId,
    async fetch(_, { body, signal }) {
      try {
        const call = callOptions(JSON.parse(body as string) as Body, model.specificationVersion);
        const { stream } = await model.doStream({ ...call, abortSignal: signal } as never);
        return new Response(asEventStream(stream as ReadableStream<Part>, model));
      } catch (error) {
        return asFailedResponse(error);
      }
    },
  });
}
