// What a Rust closure cannot do: take any number of arguments, and be called after it was dropped.

/**
 * @param {{ closed?: boolean }} gate
 * @param {(...args: unknown[]) => unknown} [callback]
 * @returns {(...args: unknown[]) => unknown} passes calls on until the gate closes
 */
export const gated = (gate, callback) => (...args) => gate.closed ? undefined : callback?.(...args);

/**
 * @param {(args: unknown[]) => void} callback
 * @returns {(...args: unknown[]) => void}
 */
export const variadic = (callback) => (...args) => callback(args);
