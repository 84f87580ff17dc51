import { useEffect, useState } from 'preact/hooks';

/**
 * A hook for a library that is loaded when it is first needed. It gives undefined until then, and if that fails.
 * @template Module
 * @param {() => Promise<Module>} load
 * @returns {(isNeeded?: boolean) => Module | undefined}
 */
export function lazily(load) {
  /** @type {Module | undefined} */
  let loaded;
  return (isNeeded = true) => {
    const [, setReady] = useState(false);
    useEffect(() => {
      if (isNeeded) load().then((module) => setReady(Boolean((loaded = module))), console.warn);
    }, [isNeeded]);
    return loaded;
  };
}
