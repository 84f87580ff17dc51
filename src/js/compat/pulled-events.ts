import type { StreamEvent } from '../types/chunks.js';

export interface Ending {
  reason: string | null;
  echo: object | null;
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
    const { reason, echo } = await ending;
    // Not enumerable: it is for the loop that reads this event, and no part of the contract.
    if (reason || echo) yield Object.defineProperty({ type: 'finish', reason: reason ?? 'stop' }, 'echo', { value: echo });
  } finally {
    signal?.removeEventListener('abort', abort);
    if (!hasEnded) abort();
  }
}
