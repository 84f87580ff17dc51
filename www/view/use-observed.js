import { useLayoutEffect, useState } from 'preact/hooks';

/**
 * Draws the component again whenever `source` changes.
 * @param {import('../observable.js').Observable} source
 */
export function useObserved(source) {
  const [, setVersion] = useState(0);
  useLayoutEffect(() => source.subscribe(() => setVersion((version) => version + 1)), [source]);
}
