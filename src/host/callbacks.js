/**
 * What a Rust closure cannot do: take any number of arguments, and be called after it was dropped.
 * @param {{ closed?: boolean }} gate Calls are passed on until it closes.
 * @param {((args: unknown[]) => void) | undefined} observer
 * @param {((...args: unknown[]) => unknown) | undefined} handler
 * @returns {(...args: unknown[]) => unknown}
 */
export function gated(gate, observer, handler) {
  return (...args) => {
    if (gate.closed) return undefined;
    observer?.(args);
    return handler?.(...args);
  };
}
