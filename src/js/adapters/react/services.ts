// One service per chat, for all the components that show it.
import { useEffect, useRef, useState } from 'react';
import { type ChatService, type ServiceOptions, serviceFor } from '../../core/service/service.js';
import { chosenStorage } from '../../core/storage.js';
import type { AnyMetadata } from '../../types/chat.js';

/** How long a service that nobody shows is kept after it comes to rest. */
const IDLE_MS = 1000;

interface Shared {
  service: ChatService<object>;
  users: number;
  cancelDisposal?: () => void;
}

const byStorage = new WeakMap<object, Map<string, Shared>>();

/** @internal */
export const sharedServices = (storage: ServiceOptions['storage']): Map<string, Shared> => {
  const chosen = chosenStorage(storage);
  const services = byStorage.get(chosen) ?? new Map<string, Shared>();
  byStorage.set(chosen, services);
  return services;
};

/** A turn in a chat that is left goes on. Only its own service can show its draft, or stop it. */
function disposeWhenIdle({ service }: Shared, forget: () => void): () => void {
  let timer: ReturnType<typeof setTimeout> | undefined;
  function check(): void {
    clearTimeout(timer);
    if (['waiting', 'streaming', 'tools'].includes(service.getSnapshot().status)) return;
    timer = setTimeout(() => {
      forget();
      unsubscribe();
      service.dispose();
    }, IDLE_MS);
  }
  const unsubscribe = service.subscribe(check);
  check();
  return () => {
    clearTimeout(timer);
    unsubscribe();
  };
}

/**
 * The durable service of the chat `name`, or undefined on the server, without a name and in the first render.
 * `options` are those of `ChatService.create`, and may change with any render. A failure to load is in the snapshot.
 */
export function useChatService<Metadata extends object = AnyMetadata>(
  name: string | null | undefined,
  options: Omit<ServiceOptions, 'chatFileName'>,
): ChatService<Metadata> | undefined {
  const { storage } = options;
  const [opened, setOpened] = useState<{ name: string; storage: unknown; service: ChatService<object> }>();
  const current = opened && opened.name === name && opened.storage === storage ? opened.service : undefined;
  const latest = useRef(options);
  useEffect(() => {
    latest.current = options;
    if (name && current) serviceFor({ ...options, chatFileName: name }, current);
  });
  useEffect(() => {
    if (!name) return undefined;
    const services = sharedServices(storage);
    const shared = services.get(name) ?? { service: serviceFor({ ...latest.current, chatFileName: name }), users: 0 };
    services.set(name, shared);
    shared.users++;
    shared.cancelDisposal?.();
    setOpened({ name, storage, service: shared.service });
    return () => {
      if (--shared.users === 0) shared.cancelDisposal = disposeWhenIdle(shared, () => services.delete(name));
    };
  }, [name, storage]);
  return current as ChatService<Metadata> | undefined;
}
