import { renderPrompt } from '#wasm';
import type { PromptJSON, SystemMessage } from '../types/chat.js';
import { ensureStarted } from '../core/wasm.js';

/** Not `crypto.randomUUID`, which pages on plain http lack. */
function randomId(): string {
  const hex = Array.from(crypto.getRandomValues(new Uint8Array(32)), (byte) => (byte % 16).toString(16)).join('');
  return hex.replace(/(.{8})(.{4}).(.{3}).(.{3})/, '$1-$2-4$3-8$4-');
}

export abstract class PromptComponent {
  #id: string;
  #title: string;

  constructor(title: string, id = randomId()) {
    this.#id = id;
    this.#title = title;
  }

  abstract content(): string;
  abstract hasContent(): boolean;
  abstract toJSON(): PromptJSON;

  id(): string {
    return this.#id;
  }

  title(): string {
    return this.#title;
  }

  setTitle(title: string): void {
    this.#title = title;
  }

  hasTitle(): boolean {
    return !!this.#title;
  }

  /** The title, then the body indented. Children without text are left out. */
  compose(): string {
    ensureStarted();
    return renderPrompt(this.toJSON());
  }

  message(): SystemMessage {
    return { role: 'system', content: this.compose(), createdAt: new Date(), origin: 'system' };
  }

  /** Blanks the title too. */
  clear(): void {
    this.#title = '';
  }

  /** @internal */
  protected takeNameOf(other: PromptComponent): void {
    this.#id = other.#id;
    this.#title = other.#title;
  }
}

export class Prompt extends PromptComponent {
  #content: string;

  constructor(title: string, content: string, id?: string) {
    super(title, id);
    this.#content = content;
  }

  content(): string {
    return this.#content;
  }

  setContent(content: string): void {
    this.#content = content;
  }

  hasContent(): boolean {
    return !!this.content();
  }

  toJSON(): PromptJSON {
    return { type: 'prompt', title: this.title(), content: this.content(), id: this.id() };
  }

  override clear(): void {
    super.clear();
    this.#content = '';
  }
}

/** @internal */
export let childrenOf: (container: PromptContainer) => PromptComponent[];

export class PromptContainer extends PromptComponent {
  readonly #children: PromptComponent[] = [];

  static {
    childrenOf = (container) => container.#children;
  }

  add(node: PromptComponent): void {
    if (!(node instanceof PromptComponent)) throw new TypeError('only a Prompt or a PromptContainer can be added');
    if (this.#isWithin(node)) throw new Error(`the prompt ${node.id()} cannot be added to itself`);
    this.#children.push(node);
  }

  /** Finds the container with this id, or appends one. */
  child(id: string): PromptContainer {
    return this.#findOrAdd(id, PromptContainer, () => new PromptContainer(id, id));
  }

  /** Finds the leaf with this id, or appends one. */
  prompt(id: string): Prompt {
    return this.#findOrAdd(id, Prompt, () => new Prompt(id, '', id));
  }

  content(): string {
    return this.compose();
  }

  hasContent(): boolean {
    return this.#children.some((child) => child.hasContent());
  }

  toJSON(): PromptJSON {
    return {
      type: 'container',
      title: this.title(),
      components: this.#children.map((child) => child.toJSON()),
      id: this.id(),
    };
  }

  override clear(): void {
    super.clear();
    this.#children.length = 0;
  }

  /**
   * In place, since the app may hold on to a chat's root.
   * @internal
   */
  become(other: PromptComponent | undefined): void {
    this.clear();
    if (!(other instanceof PromptContainer)) return other && this.add(other);
    this.takeNameOf(other);
    this.#children.push(...other.#children);
  }

  #isWithin(node: PromptComponent): boolean {
    return node === this || (node instanceof PromptContainer && node.#children.some((child) => this.#isWithin(child)));
  }

  #findOrAdd<Node extends PromptComponent>(id: string, kind: new (...args: never[]) => Node, make: () => Node): Node {
    const found = this.#children.find((child) => child.id() === id);
    if (found instanceof kind) return found;
    if (found) throw new Error(`the prompt "${id}" exists, and is a ${found instanceof Prompt ? 'leaf' : 'container'}`);
    const made = make();
    this.#children.push(made);
    return made;
  }
}

/** @internal */
export function promptFromJSON(json: PromptJSON): PromptComponent {
  if (json.type === 'prompt') return new Prompt(json.title, json.content, json.id);
  if (json.type !== 'container') throw new TypeError(`a prompt cannot have the type ${(json as PromptJSON).type}`);
  const container = new PromptContainer(json.title, json.id);
  for (const child of json.components) container.add(promptFromJSON(child));
  return container;
}
