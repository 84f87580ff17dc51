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

/**
 * Reads a stream or an iterable one step at a time. Each `next` ends in one call of `settle`, unless it is closed first.
 * @param {ReadableStream<unknown> | AsyncIterable<unknown> | Iterable<unknown>} source
 * @param {(kind: number, value: unknown) => void} settle 0 for an item, 1 for the end, 2 for an error.
 */
export function iterate(source, settle) {
  const reader = 'getReader' in source ? source.getReader() : undefined;
  const iterator = reader
    ? { next: () => reader.read(), return: () => reader.cancel() }
    : (Reflect.get(source, Symbol.asyncIterator) ?? Reflect.get(source, Symbol.iterator)).call(source);
  let isOpen = true;
  let isDone = false;
  /** @param {unknown} error */
  const fail = (error) => isOpen && settle(2, error);
  /** @param {IteratorResult<unknown>} step */
  function take(step) {
    try {
      isDone = !!step.done;
      if (isOpen) settle(isDone ? 1 : 0, step.value);
    } catch (error) {
      fail(error);
    }
  }
  return {
    next: () => void Promise.resolve(iterator.next()).then(take, fail),
    close() {
      isOpen = false;
      // Not awaited: a generator that hangs would only get to it afterwards.
      if (!isDone) Promise.resolve(iterator.return?.()).catch(() => undefined);
    },
  };
}
