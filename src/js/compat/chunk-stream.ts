import type { ServiceCore } from '#wasm';
import type { Chunk, StreamSummary } from '../types/chunks.js';
import type { Callbacks } from '../core/service/callbacks.js';
import type { FinishReason } from '../core/service/enums.js';
import { StreamHookBuilder } from '../core/service/hook.js';
import type { ChunkStreamInterface } from '../core/service/interfaces.js';

export class ChunkStream implements ChunkStreamInterface {
  constructor(
    private readonly core: ServiceCore,
    private readonly callbacks: Callbacks,
  ) {}

  chunks(): Chunk[] {
    return this.core.chunks() as Chunk[];
  }

  finishReason(): FinishReason | undefined {
    return this.core.finishReason() as FinishReason | undefined;
  }

  summary(): StreamSummary[] {
    return this.core.summaries() as StreamSummary[];
  }

  hook(): StreamHookBuilder {
    return new StreamHookBuilder(this.callbacks.adder('stream'));
  }

  clear(retainHooks = false): void {
    this.core.clearChunks();
    if (!retainHooks) this.callbacks.remove('stream');
  }

  clearSummaries(): void {
    this.core.clearSummaries();
  }
}
