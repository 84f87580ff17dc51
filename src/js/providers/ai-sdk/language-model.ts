import type { Transport } from '../../types/transport.js';
import { type AdapterOptions, fromAdapter } from '../port.js';
import { callOptions } from './call-options.js';
import { type Part, modelEvents } from './model-events.js';
import { failure } from './parts.js';

/** A language model of the AI SDK, of specification 2, 3 or 4. */
export interface LanguageModel {
  readonly specificationVersion: string;
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<{ stream: ReadableStream<{ type: string }> }>;
}

/** An `ai` transport that asks `model`, with the valid requests, retries and errors of `openAICompatible`. */
export function fromLanguageModel(model: LanguageModel, options: AdapterOptions = {}): Transport {
  if (typeof model?.doStream !== 'function' || !['v2', 'v3', 'v4'].includes(model.specificationVersion)) {
    throw new TypeError(
      'fromLanguageModel takes a language model of specification v2, v3 or v4, such as anthropic(id) gives',
    );
  }
  return fromAdapter(
    { ...options, baseURL: `ai-sdk:${encodeURIComponent(model.provider)}`, model: model.modelId },
    'adapter',
    async function* (request, abortSignal) {
      let stream;
      try {
        ({ stream } = await model.doStream({ ...callOptions(request, model), abortSignal } as never));
        yield* modelEvents(stream as ReadableStream<Part>, model);
      } catch (error) {
        // An engine on the device reports by erroring its stream.
        yield failure(error, stream ? undefined : 400);
      }
    },
  );
}
