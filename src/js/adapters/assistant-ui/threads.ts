// Which chat is open, and its service.

import type { ExternalStoreThreadListAdapter } from '@assistant-ui/react';
import { useEffect, useMemo, useRef, useState } from 'react';
import { ChatLibrary } from '../../library.js';
import { useChatList } from '../../react.js';
import { ChatService, type ServiceOptions } from '../../core/service/service.js';
import type { DBOPFS } from '../../core/storage.js';

export interface RuntimeOptions extends Omit<ServiceOptions, 'storage'> {
  /** By default the shared `DBOPFS`. It must stay the same object between renders. */
  storage?: DBOPFS;
  /** The thread to open first. By default the newest, or a new one. */
  chatFileName?: string;
  /** For keeping the open thread in the page's URL, say. */
  onThreadChange?: (chatFileName: string) => void;
}

interface Threads {
  service: ChatService | undefined;
  /** Why the thread could not be opened. */
  error: unknown;
  list: ExternalStoreThreadListAdapter;
}

const newName = (): string => `chat-${Date.now()}-${crypto.getRandomValues(new Uint32Array(4)).join('-')}.jsonl`;

const isAtWork = (service: ChatService): boolean => ['waiting', 'streaming', 'tools'].includes(service.getSnapshot().status);

export function useThreads(options: RuntimeOptions): Threads {
  const { storage } = options;
  // Read when a thread is opened, so that options written inline do not reopen it on each render.
  const latest = useRef(options);
  useEffect(() => void (latest.current = options));

  // Made in effects, which do not run on a server.
  const [library, setLibrary] = useState<ChatLibrary>();
  const [name, setName] = useState(options.chatFileName);
  const [opened, setOpened] = useState<{ name: string | undefined; service?: ChatService; error?: unknown }>();
  // A turn in a thread that is left goes on. Only its own service can show its draft, or stop it.
  const services = useMemo(() => new Map<string, ChatService>(), [storage]);

  useEffect(() => {
    const made = new ChatLibrary(storage);
    made.list().then(
      (chats) => {
        setLibrary(made);
        setName((chosen) => chosen ?? chats.find(({ kind }) => kind === 'service')?.name ?? newName());
      },
      (error: unknown) => setOpened({ name: latest.current.chatFileName, error }),
    );
  }, [storage]);

  useEffect(() => {
    if (name === undefined) return undefined;
    let isCurrent = true;
    const { onThreadChange, ...settings } = latest.current;
    onThreadChange?.(name);
    for (const [left, service] of services) if (!isAtWork(service)) services.delete(left);
    Promise.resolve(services.get(name) ?? ChatService.create({ ...settings, storage, chatFileName: name })).then(
      (service) => {
        if (!isCurrent) return;
        services.set(name, service);
        setOpened({ name, service });
      },
      (error: unknown) => isCurrent && setOpened({ name, error }),
    );
    return () => void (isCurrent = false);
  }, [storage, name, services]);

  const chats = useChatList(library);
  const list = useMemo(
    (): ExternalStoreThreadListAdapter => ({
      threadId: name,
      isLoading: !library,
      threads: chats.filter(({ kind }) => kind === 'service').map(({ name: id, title }) => ({ status: 'regular', id, title })),
      onSwitchToNewThread: () => setName(newName()),
      onSwitchToThread: setName,
      onRename: (id, title) => library?.setTitle(id, title),
      async onDelete(id) {
        services.get(id)?.interrupt();
        await library?.delete(id);
        setName((open) => (open === id ? newName() : open));
      },
    }),
    [name, chats, library, services],
  );
  const current = opened?.name === name ? opened : undefined;
  return { service: current?.service, error: current?.error, list };
}
