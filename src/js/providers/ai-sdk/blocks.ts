// The order of a reply's parts, and their provider metadata. Claude, for one, refuses a citation that comes back
// without the search result before it.
import { type Block, type Call, type Message, type Metadata, type ModelEvent, plain, textOf } from '../port.js';

type Stored =
  | { type: 'reasoning.text'; text: string; metadata?: Metadata }
  /** A text block stands for the next `length` characters of the reply's text, after a `gap` that we put there. */
  | { type: 'text'; length: number; gap?: number; metadata?: Metadata }
  | { type: 'call'; call: string }
  /** A part that only the provider needs, as it is to go back. */
  | { type: 'part'; part: object };

export type Piece =
  | { type: 'text' | 'reasoning'; text: string; metadata?: Metadata | undefined }
  | { type: 'call'; call: Call }
  | { type: 'part'; part: object };

export interface TextPart {
  type: string;
  id: string;
  delta?: string;
  providerMetadata?: object | undefined;
}

type Words = Block & Extract<Stored, { type: 'text' | 'reasoning.text' }>;

/** Passes on text and reasoning, and tells the core of each block. */
export class Blocks {
  readonly #open = new Map<string, Words>();
  #count = 0;

  /** `gap` goes before the text, and is not sent back. */
  words({ type, id, delta = '', providerMetadata }: TextPart, gap = ''): ModelEvent[] {
    const [kind, stage] = type.split('-');
    const [name, events] = [`${kind} ${id}`, [] as ModelEvent[]];
    let block = this.#open.get(name);
    if (!block) {
      const key = this.#count++;
      block =
        kind === 'text' ? { key, type: 'text', length: 0, isPlain: true } : { key, type: 'reasoning.text', text: '' };
      this.#open.set(name, block);
      events.push({ type: 'block', block: { ...block } });
    }
    for (const [provider, fields] of Object.entries(providerMetadata ?? {})) {
      block.metadata = { ...block.metadata, [provider]: { ...block.metadata?.[provider], ...fields } };
      block.isPlain = false;
    }
    if (block.type === 'reasoning.text') block.text += delta;
    else Object.assign(block, { length: block.length + delta.length }, gap && { gap: gap.length });
    if (delta) events.push({ type: kind === 'text' ? 'content' : 'reasoning', text: gap + delta });
    if (stage === 'end') {
      this.#open.delete(name);
      events.push({ type: 'block_update', block: plain(block) });
    }
    return events;
  }

  call(id: string): ModelEvent {
    return this.#add({ type: 'call', call: id }, true);
  }

  part(part: object): ModelEvent {
    return this.#add({ type: 'part', part: plain(part) }, false);
  }

  /** Tells what the open blocks hold by now, since a stream need not end them. */
  flush(): ModelEvent[] {
    return [...this.#open.values()].map((block) => ({ type: 'block_update', block: plain(block) }));
  }

  /** No text goes on in the blocks that are open. */
  close(): void {
    this.#open.clear();
  }

  #add(block: Stored, isPlain: boolean): ModelEvent {
    return { type: 'block', block: { ...block, key: this.#count++, isPlain } };
  }
}

/** A reply's parts in their order. Its text may have been trimmed or edited since, so the last block takes what is left. */
export function piecesOf(message: Message): Piece[] {
  const blocks = (message.blocks ?? []) as Stored[];
  const calls = new Map(message.calls.map((call) => [call.id, call]));
  const lastText = blocks.map(({ type }) => type).lastIndexOf('text');
  let rest = textOf(message);
  const take = (length: number, gap = 0, metadata?: Metadata): Piece[] => {
    const text = rest.slice(/^\n\n/.test(rest) ? gap : 0, gap + length);
    rest = rest.slice(gap + length);
    return text ? [{ type: 'text', text, metadata }] : [];
  };
  const pieces = blocks.flatMap((block, at): Piece[] => {
    switch (block.type) {
      case 'text':
        return take(at === lastText ? Infinity : block.length, block.gap, block.metadata);
      case 'call': {
        const call = calls.get(block.call);
        calls.delete(block.call);
        return call ? [...(lastText < 0 ? take(Infinity) : []), { type: 'call', call }] : [];
      }
      case 'part':
        return [block];
      default:
        return block.text || block.metadata
          ? [{ type: 'reasoning', text: block.text ?? '', metadata: block.metadata }]
          : [];
    }
  });
  return [...pieces, ...take(Infinity), ...[...calls.values()].map((call): Piece => ({ type: 'call', call }))];
}
