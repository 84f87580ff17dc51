import type { ServiceCore } from '#wasm';
import { type AddHook, Hook } from './hook.js';

type Group = 'service' | 'chat' | 'stream' | 'tool';

class CallbackHook extends Hook {
  constructor(protected readonly onDispose: () => void) {
    super();
  }
}

/** Holds the callbacks of a service's hooks. The core knows them only by number. */
export class Callbacks {
  readonly #held = new Map<number, { group: Group; callback: (...args: never[]) => unknown }>();
  #running = 0;

  constructor(private readonly core: ServiceCore) {}

  adder(group: Group): AddHook {
    return (spec, callback) => {
      if (typeof callback !== 'function') throw new TypeError("a hook's callback must be a function");
      const number = this.core.addHook(spec);
      this.#held.set(number, { group, callback });
      return new CallbackHook(() => {
        this.#held.delete(number);
        this.core.removeHook(number);
      });
    };
  }

  call(number: number, args: never[]): unknown {
    return this.#held.get(number)?.callback.call(undefined, ...args);
  }

  /** Whether a callback that the send waits for is on the stack, and so is the caller of whatever is called now. */
  get isInside(): boolean {
    return this.#running > 0;
  }

  /** Runs a callback that the send waits for. */
  run<Result>(callback: () => Result): Result {
    this.#running++;
    try {
      return callback();
    } finally {
      this.#running--;
    }
  }

  remove(group: Group): void {
    for (const [number, held] of this.#held) if (held.group === group) this.#held.delete(number);
    this.core.removeHooks(group);
  }
}
