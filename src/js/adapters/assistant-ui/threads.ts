// The list of threads, and which is open.
import type { ExternalStoreThreadListAdapter } from '@assistant-ui/react';
import { useEffect, useMemo, useRef, useState } from 'react';
import type { DBOPFS } from '../../core/storage.js';
import { ChatLibrary } from '../../library.js';
import { useChatList } from '../../react.js';
import { sharedServices } from '../react/services.js';
import { useChoice } from './choice.js';

export interface ThreadOptions {
  /** By default the shared `DBOPFS`. It must stay the same object between renders. */
  storage?: DBOPFS;
  /** The thread to open first. By default the newest, or a new one. */
  chatFileName?: string;
  /** For keeping the open thread in the page's URL, say. */
  onThreadChange?: (chatFileName: string) => void;
}

const newName = (): string => `chat-${Date.now()}-${crypto.getRandomValues(new Uint32Array(4)).join('-')}.jsonl`;

interface Threads {
  /** Why the threads could not be listed. */
  error: unknown;
  list: ExternalStoreThreadListAdapter;
  /** To be called once the runtime acts on the thread of this render. */
  onOpened(): void;
}

export function useThreads({ storage, chatFileName, onThreadChange }: ThreadOptions): Threads {
  // Made in an effect, which does not run on a server.
  const [{ library, error }, setListed] = useState<{ library?: ChatLibrary; error?: unknown }>({});
  const { name, newest, open, onOpened } = useChoice(chatFileName);
  useEffect(() => {
    const made = new ChatLibrary(storage);
    made.list().then(
      (chats) => {
        setListed({ library: made });
        if (newest() === undefined)
          void open(chats.find(({ kind, metadata }) => kind === 'service' && !metadata.archived)?.name ?? newName());
      },
      (error: unknown) => setListed({ error }),
    );
  }, [storage, newest, open]);
  const tell = useRef(onThreadChange);
  useEffect(() => void (tell.current = onThreadChange));
  useEffect(() => void (name && tell.current?.(name)), [name]);

  const chats = useChatList(library);
  const list = useMemo((): ExternalStoreThreadListAdapter => {
    const threads = <Status extends 'regular' | 'archived'>(status: Status) =>
      chats
        .filter(({ kind, metadata }) => kind === 'service' && !!metadata.archived === (status === 'archived'))
        .map(({ name: id, title, metadata }) => ({
          status,
          id,
          title: title === id ? undefined : title,
          custom: metadata.custom as Record<string, unknown> | undefined,
        }));
    const leave = async (id: string): Promise<void> => (newest() === id ? open(newName()) : undefined);
    return {
      threadId: name,
      isLoading: !library,
      threads: threads('regular'),
      archivedThreads: threads('archived'),
      onSwitchToNewThread: () => open(newName()),
      onSwitchToThread: open,
      onRename: (id, title) => library?.setTitle(id, title),
      onUpdateCustom: (id, custom) => library?.update(id, { metadata: { custom: custom ?? null } }),
      onArchive: (id) => library?.update(id, { metadata: { archived: true } }).then(() => leave(id)),
      onUnarchive: (id) => library?.update(id, { metadata: { archived: null } }),
      async onDelete(id) {
        sharedServices(storage).get(id)?.service.interrupt();
        await library?.delete(id);
        await leave(id);
      },
    };
  }, [name, chats, library, storage, newest, open]);
  return { error, list, onOpened };
}
