// Calls between a page and a worker, in either direction.

export interface Failure {
  name: string;
  message: string;
  code?: unknown;
  cause?: Failure | undefined;
}

/** A call without an id gets no answer. */
export type Envelope =
  { id?: number; method: string; args: unknown[] } | { id: number; value?: unknown; failure?: Failure };

export type Call = <Result = unknown>(method: string, ...args: unknown[]) => Promise<Result>;
export type Methods = Record<string, (...args: never[]) => unknown>;

export interface Connection {
  call: Call;
  /** Calls a method whose outcome nobody waits for. */
  tell(method: string, ...args: unknown[]): void;
  receive(envelope: Envelope): Promise<void>;
  /** Rejects the calls that are waiting. */
  fail(reason: string): void;
}

/** Errors travel as plain fields, since cloning drops a `code` and not every engine can clone them. */
function flattened(error: unknown): Failure {
  const { name = 'Error', message = String(error), code, cause } = (error ?? {}) as Partial<Failure>;
  return { name, message, code, cause: cause && flattened(cause) };
}

export function revived({ name, message, code, cause }: Failure): Error {
  const type = { Error, TypeError, RangeError }[name];
  if (!type) return new DOMException(message, name);
  return Object.assign(new type(message, cause && { cause: revived(cause) }), typeof code === 'string' && { code });
}

export function connect(post: (envelope: Envelope) => void, methods: Methods): Connection {
  const waiting = new Map<number, { resolve(value: never): void; reject(error: Error): void }>();
  let asked = 0;
  return {
    call: (method, ...args) =>
      new Promise((resolve, reject) => {
        const id = asked++;
        waiting.set(id, { resolve, reject });
        try {
          post({ id, method, args });
        } catch (cause) {
          waiting.delete(id);
          throw new TypeError('an argument is not plain data', { cause });
        }
      }),

    tell: (method, ...args) => post({ method, args }),

    async receive(envelope) {
      if ('method' in envelope) {
        const { id, method, args } = envelope;
        try {
          const value = await methods[method]?.(...(args as never[]));
          if (id !== undefined) post({ id, value });
        } catch (error) {
          if (id !== undefined) post({ id, failure: flattened(error) });
        }
        return;
      }
      const caller = waiting.get(envelope.id);
      waiting.delete(envelope.id);
      if (envelope.failure) caller?.reject(revived(envelope.failure));
      else caller?.resolve(envelope.value as never);
    },

    fail(reason) {
      for (const { reject } of waiting.values()) reject(new Error(reason));
      waiting.clear();
    },
  };
}
