// Which thread is wanted, and who waits for it to open.
import { useEffect, useState } from 'react';

interface Choice {
  /** As of this render. */
  name: string | undefined;
  newest(): string | undefined;
  open(name: string): Promise<void>;
  onOpened(): void;
}

/** `open` resolves only once its thread, or one chosen later, is open. Until then a message would go to the old one. */
export function useChoice(first: string | undefined): Choice {
  const [choice, setChoice] = useState({ name: first });
  const [{ state, newest, release, open }] = useState(() => {
    const state = { choice, isMounted: true, waiting: [] as (() => void)[] };
    return {
      state,
      newest: () => state.choice.name,
      release: () => state.waiting.splice(0).forEach((resolve) => resolve()),
      async open(name: string): Promise<void> {
        setChoice((state.choice = { name }));
        if (state.isMounted) await new Promise<void>((resolve) => state.waiting.push(resolve));
      },
    };
  });
  useEffect(() => {
    state.isMounted = true;
    return () => {
      state.isMounted = false;
      release();
    };
  }, [state, release]);
  return { name: choice.name, newest, open, onOpened: () => (choice === state.choice ? release() : undefined) };
}
