// One chat's service, with the options of the components that use it and a life that follows theirs.
import { type ChatService, type ServiceOptions, serviceFor } from '../../core/service/service.js';
import type { ToolSuite } from '../../core/service/tool-suite.js';
import { toolSetter } from './given-tools.js';

type Options = ServiceOptions<object>;

/** How long a service that nobody shows is kept after it comes to rest. */
const IDLE_MS = 1000;

/** The first to give an option has it. `ai` and `chat` count as one. */
function merged(all: Options[]): Options {
  const options: Record<string, unknown> = {};
  for (const [key, value] of all.flatMap(Object.entries)) if (options[key] === undefined) options[key] = value;
  return { ...options, ai: all[0]?.ai, chat: all[0]?.chat };
}

export class SharedService {
  readonly service: ChatService<object>;
  /** By component, in the order that they came. */
  readonly #present = new Map<object, Options>();
  /** A turn that a component leaves goes on with its prompt and tools. */
  readonly #departed = new Map<object, Options>();
  readonly #setTools: ReturnType<typeof toolSetter>;
  readonly #unsubscribe: () => void;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #hasRunUnseen = false;
  #hasResumed = false;

  constructor(
    options: Options,
    private readonly forget: () => void,
  ) {
    this.service = serviceFor({ ...options, tools: undefined });
    this.#setTools = toolSetter(this.service.tools() as ToolSuite);
    this.#unsubscribe = this.service.subscribe(() => this.#review());
  }

  /** For a component's first options, and for each change. */
  use(component: object, options: Options): void {
    clearTimeout(this.#timer);
    this.#hasRunUnseen = false;
    this.#present.set(component, options);
    this.#departed.delete(component);
    try {
      this.#apply();
    } catch (error) {
      // One component's bad options must not fail the others.
      this.#present.delete(component);
      if (this.#present.size > 0) this.#apply();
      throw error;
    }
  }

  resumeOnce(): void {
    if (this.#hasResumed) return;
    this.#hasResumed = true;
    this.service.resume().catch((error: unknown) => {
      // The failure of a reply is in the snapshot, but that of the search for one is not.
      if (this.service.getSnapshot().error === null) console.error('chatkeep: the reply could not be resumed', error);
    });
  }

  leave(component: object): void {
    const options = this.#present.get(component);
    if (options) this.#departed.set(component, options);
    this.#present.delete(component);
    // Others may be leaving in the same commit.
    queueMicrotask(() => this.#review());
  }

  /** A send may be waiting for another tab's turn. */
  #isBusy(): boolean {
    return ['waiting', 'streaming', 'tools', 'elsewhere'].includes(this.service.getSnapshot().status);
  }

  #apply(): void {
    if (this.#departed.size > 0 && !this.#isBusy()) this.#departed.clear();
    const all = [...this.#present.values(), ...this.#departed.values()];
    serviceFor(merged(all), this.service);
    this.#setTools(all.map(({ tools }) => tools ?? []));
  }

  #review(): void {
    clearTimeout(this.#timer);
    if (this.#present.size > 0) {
      if (this.#departed.size > 0 && !this.#isBusy()) this.#apply();
    } else if (this.#isBusy()) this.#hasRunUnseen = true;
    // Only this service knows why its turn failed, so it stays until that has been shown.
    else if (!this.#hasRunUnseen || this.service.getSnapshot().error === null)
      this.#timer = setTimeout(() => this.#dispose(), IDLE_MS);
  }

  #dispose(): void {
    this.forget();
    this.#unsubscribe();
    this.service.dispose();
  }
}
