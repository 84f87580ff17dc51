import type { ModelEvent } from './port.js';

/** Numbers a reply's calls, and passes on only what is new of each. */
export class Calls {
  readonly #known = new Map<string, { index: number; input: string }>();
  #count = 0;

  has(id: string): boolean {
    return this.#known.has(id);
  }

  /** A call that comes with this id from now on is another call. Without an id, that holds for all. */
  forget(id?: string): void {
    if (id === undefined) this.#known.clear();
    else this.#known.delete(id);
  }

  /** `name` is for the first piece. */
  piece(id: string, input: string, name?: string, metadata?: object): ModelEvent {
    const known = this.#known.get(id);
    const call = known ?? { index: this.#count++, input: '' };
    call.input += input;
    this.#known.set(id, call);
    return {
      type: 'tool_call_delta',
      index: call.index,
      ...(!known && { id, name }),
      arguments: input,
      ...(metadata && { extra_content: metadata }),
    };
  }

  /** `input` is all of it again, and has the last word. */
  end(id: string, input: string, name: string, metadata?: object): ModelEvent[] {
    const streamed = this.#known.get(id)?.input ?? '';
    const rest = input.startsWith(streamed) ? input.slice(streamed.length) : '';
    const piece = this.piece(id, rest, name, metadata);
    return streamed && input ? [piece, { type: 'tool_input', id, arguments: input }] : [piece];
  }
}
