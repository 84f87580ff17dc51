// One service per chat, for all the components that show it.
import { useEffect, useRef, useState } from 'react';
import type { ChatService, ServiceOptions } from '../../core/service/service.js';
import { chosenStorage } from '../../core/storage.js';
import type { AnyMetadata } from '../../types/chat.js';
import { SharedService } from './shared-service.js';

const byStorage = new WeakMap<object, Map<string, SharedService>>();

/** @internal */
export const sharedServices = (storage: ServiceOptions['storage']): Map<string, SharedService> => {
  const chosen = chosenStorage(storage);
  const services = byStorage.get(chosen) ?? new Map<string, SharedService>();
  byStorage.set(chosen, services);
  return services;
};

/**
 * The durable service of the chat `name`, or undefined on the server, without a name and in the first render.
 * `options` are those of `ChatService.create`, and may change with any render. A failure to load is in the snapshot.
 * With `resume`, it picks up a reply that a remote agent is still writing when the chat is opened.
 */
export function useChatService<Metadata extends object = AnyMetadata>(
  name: string | null | undefined,
  { resume, ...options }: Omit<ServiceOptions<Metadata>, 'chatFileName'> & { resume?: boolean },
): ChatService<Metadata> | undefined {
  const { storage } = options;
  const [opened, setOpened] = useState<{ name: string; storage: unknown; service: ChatService<object> }>();
  // It also stands for this component among the service's users.
  const joined = useRef<SharedService>(undefined);
  useEffect(() => {
    if (!name) return undefined;
    const services = sharedServices(storage);
    const shared =
      services.get(name) ?? new SharedService({ ...options, chatFileName: name }, () => services.delete(name));
    services.set(name, (joined.current = shared));
    setOpened({ name, storage, service: shared.service });
    return () => {
      joined.current = undefined;
      shared.leave(joined);
    };
  }, [name, storage]);
  useEffect(() => {
    if (name) joined.current?.use(joined, { ...options, chatFileName: name });
    if (resume) joined.current?.resumeOnce();
  });
  return (opened && opened.name === name && opened.storage === storage ? opened.service : undefined) as
    ChatService<Metadata> | undefined;
}
