import type { UIMessageChunk } from 'ai';

/** Tells a whole UI message stream from a cut one. A `finish` alone cannot: a route may write more after it, or write none. */
export class StreamEnd {
  readonly #open = new Set<string>();
  #isFinished = false;
  #isAborted = false;
  #hasMarker = false;

  /** Ends the bytes at the end marker, which the SDK's reader hides. */
  watch(bytes: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
    const decoder = new TextDecoder();
    let tail = '\n';
    const transform = (piece: Uint8Array, stream: TransformStreamDefaultController<Uint8Array>): void => {
      const text = tail + decoder.decode(piece, { stream: true });
      tail = text.slice(-16);
      stream.enqueue(piece);
      this.#hasMarker = /[\r\n]data: ?\[DONE\]/.test(text);
      if (this.#hasMarker) stream.terminate();
    };
    return bytes.pipeThrough(new TransformStream({ transform }));
  }

  see(chunk: UIMessageChunk): void {
    this.#isAborted ||= chunk.type === 'abort';
    if (chunk.type === 'reset-step') this.#open.clear();
    if (chunk.type === 'finish') {
      this.#isFinished = true;
      this.#open.clear();
    }
    const [, kind, stage] =
      /^(start|text|reasoning|tool-input)(?:-(start|delta|end|available|error|step))?$/.exec(chunk.type) ?? [];
    if (!kind) return;
    this.#isFinished = false;
    const part = `${kind} ${'toolCallId' in chunk ? chunk.toolCallId : 'id' in chunk && chunk.id}`;
    if (stage === 'start' || stage === 'delta') this.#open.add(part);
    else this.#open.delete(part);
  }

  /** To be asked once the stream has ended. */
  get isWhole(): boolean {
    return !this.#isAborted && (this.#isFinished || (this.#hasMarker && this.#open.size === 0));
  }
}
