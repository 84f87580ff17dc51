/**
 * What a Rust closure cannot do: take any number of arguments, and be called after it was dropped.
 * @param {{ closed?: boolean }} gate Calls are passed on until it closes.
 * @param {((...args: unknown[]) => unknown) | undefined} callback
 * @param {boolean} asArray Whether the callback takes all the arguments as one array.
 * @returns {(...args: unknown[]) => unknown}
 */
export function gated(gate, callback, asArray) {
  return (...args) => (gate.closed ? undefined : callback?.(...(asArray ? [args] : args)));
}
