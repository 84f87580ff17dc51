// Calls between a page and a worker, in either direction.

interface Failure {
  name: string;
  message: string;
  code?: unknown;
}

export type Envelope = { id: number } & ({ method: string; args: unknown[] } | { value?: unknown; failure?: Failure });

export type Call = <Result = unknown>(method: string, ...args: unknown[]) => Promise<Result>;
export type Methods = Record<string, (...args: never[]) => unknown>;

export interface Connection {
  call: Call;
  receive(envelope: Envelope): Promise<void>;
  /** Rejects the calls that are waiting. */
  fail(reason: string): void;
}

/** Errors travel as plain fields, since cloning drops a `code` and not every engine can clone them. */
function revived({ name, message, code }: Failure): Error {
  const type = { Error, TypeError, RangeError }[name];
  const error = type ? new type(message) : new DOMException(message, name);
  return type && typeof code === 'string' ? Object.assign(error, { code }) : error;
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

    async receive(envelope) {
      const { id } = envelope;
      if ('method' in envelope) {
        try {
          return post({ id, value: await methods[envelope.method]?.(...(envelope.args as never[])) });
        } catch (error) {
          const { name, message, code } = error as Failure;
          return post({ id, failure: { name, message, code } });
        }
      }
      const caller = waiting.get(id);
      waiting.delete(id);
      if (envelope.failure) caller?.reject(revived(envelope.failure));
      else caller?.resolve(envelope.value as never);
    },

    fail(reason) {
      for (const { reject } of waiting.values()) reject(new Error(reason));
      waiting.clear();
    },
  };
}
