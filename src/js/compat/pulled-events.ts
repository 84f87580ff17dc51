import type { StreamEvent } from '../types/chunks.js';

export interface Ending {
  reason: string | null;
  details: object;
}

const endings = new WeakMap<object, object>();

/** The events of a subclass's `createStream`, with what the built-in one knew of any finish that it passed on. */
export async function withDetails(stream: unknown): Promise<AsyncIterable<unknown>> {
  const events = Object(await stream) as AsyncIterable<object> & Iterable<object>;
  const iterator = (events[Symbol.asyncIterator] ?? events[Symbol.iterator])?.call(events);
  if (!iterator) throw new TypeError('createStream must return an async iterable');
  const detailed = (step: IteratorResult<object>): IteratorResult<object> =>
    endings.has(step.value) ? { value: { ...step.value, details: endings.get(step.value) } } : step;
  const own = { next: async () => detailed(await iterator.next()), return: () => iterator.return?.() };
  return { [Symbol.asyncIterator]: () => own as AsyncIterator<object> };
}

/** The events that `start` pushes, for a `for await` loop. Leaving the loop ends the request. */
export async function* pulledEvents(
  start: (signal: AbortSignal, emit: (event: StreamEvent) => void) => Promise<Ending>,
  signal: AbortSignal | undefined,
): AsyncGenerator<StreamEvent> {
  const request = new AbortController();
  const waiting: StreamEvent[] = [];
  let wake = (): void => undefined;
  let hasEnded = false;
  // Not AbortSignal.any, which WebViews before iOS 17.4 lack.
  const abort = (): void => request.abort(signal?.reason);
  if (signal?.aborted) abort();
  signal?.addEventListener('abort', abort);
  const ending = start(request.signal, (event) => {
    waiting.push(event);
    wake();
  });
  const end = (): void => {
    hasEnded = true;
    wake();
  };
  ending.then(end, end);
  try {
    while (waiting.length > 0 || !hasEnded) {
      if (waiting.length === 0) await new Promise<void>((resolve) => (wake = resolve));
      yield* waiting.splice(0);
    }
    const { reason, details } = await ending;
    // It is for the loop that reads this event, and no part of llm-chat's events.
    const finish = { type: 'finish', reason: reason ?? 'stop' } as const;
    endings.set(finish, details);
    yield finish;
  } finally {
    signal?.removeEventListener('abort', abort);
    if (!hasEnded) abort();
  }
}
