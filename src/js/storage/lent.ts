// An object as one function, which is how it passes between wasm instances.

export type Lent = <Result = unknown>(method: string, ...args: unknown[]) => Promise<Result>;

/** Lends a wasm instance's object, or an object of functions. */
export function lend(object: object): Lent {
  return (method, ...args) => (object as Record<string, (...args: unknown[]) => never>)[method]?.(...args) as never;
}
