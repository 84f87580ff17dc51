import { useEffect, useMemo, useState, useSyncExternalStore } from 'react';
import type { ChatLibrary } from './library.js';
import type { ChatService } from './core/service/service.js';
import type { PersistentAIChatSession } from './core/session.js';
import { withPlainWhere } from './library/options.js';
import type { ServiceSnapshot } from './types/chat.js';
import type { SnapshotError } from './types/errors.js';
import type { ListOptions, ListedChat } from './types/listing.js';
import type { SendOptions, SendResult } from './types/send.js';
import type { SendInput, SessionSnapshot, TurnResult } from './types/session.js';
import type { Draft } from './types/snapshot.js';

export { useChatService } from './adapters/react/services.js';

type Chat = PersistentAIChatSession | ChatService<object>;
type AnySnapshot = SessionSnapshot | ServiceSnapshot<object>;

export interface ChatActions {
  /** Streams one turn. It never rejects: a failure is in `error`. Resolves whether there was none. */
  send(text: string): Promise<boolean>;
  stop(): void;
}

export interface ServiceActions<Metadata extends object> extends ChatActions {
  send(text: string): Promise<boolean>;
  /** Takes what the service's `send` does, and resolves its result, or false after a failure. */
  send<Output = unknown>(options: SendOptions<Metadata, Output>): Promise<SendResult<Metadata, Output> | false>;
}

export interface SessionActions extends ChatActions {
  send(text: string): Promise<boolean>;
  /** Takes what the session's `stream` does, and resolves its result, or false after a failure. */
  send(input: SendInput): Promise<TurnResult | false>;
}

const NONE: readonly never[] = [];
const LOADING = {
  messages: NONE,
  status: 'loading',
  draft: null,
  pendingApprovals: NONE,
  retry: null,
  error: null,
  question: null,
  canRetry: false,
  queued: NONE,
  pendingCalls: NONE,
  progress: {},
} as const;
const never = () => (): void => undefined;

/** So that `stop` works from any component that shows the session. */
const turns = new WeakMap<Chat, AbortController>();

/**
 * The chat's snapshot, with `send` and `stop`. On the server, and without a chat, it is empty and loading.
 *
 * A component renders for each token only if it reads `draft`. So show the reply under way in a
 * component of its own, with `useDraft`.
 */
export function useChat(chat: PersistentAIChatSession | null | undefined): SessionSnapshot & SessionActions;
export function useChat<Metadata extends object>(
  chat: ChatService<Metadata> | null | undefined,
): ServiceSnapshot<Metadata> & ServiceActions<Metadata>;
export function useChat(chat: Chat | null | undefined): AnySnapshot & ChatActions;
export function useChat(chat: Chat | null | undefined): AnySnapshot & ChatActions {
  const view = useMemo(() => new View(chat), [chat]);
  const snapshot = useSyncExternalStore(chat?.subscribe ?? never, view.getSnapshot, () => LOADING);
  const [refusal, setRefusal] = useState<{ at: AnySnapshot | undefined; error: unknown }>();
  const actions = useMemo(
    () => actionsFor(chat, (error) => setRefusal({ at: view.getSnapshot(), error })),
    [chat, view],
  );
  return useMemo(
    () => ({
      ...snapshot,
      ...actions,
      // A turn that was refused before it began is not in the snapshot.
      error: snapshot.error ?? (refusal?.at === snapshot ? (refusal.error as SnapshotError) : null),
      get draft() {
        view.showsDraft = true;
        return snapshot.draft;
      },
    }),
    [snapshot, actions, refusal, view],
  );
}

export function useDraft(chat: Chat | null | undefined): Draft | null {
  return useSyncExternalStore(
    chat?.subscribe ?? never,
    () => chat?.getSnapshot().draft ?? null,
    () => null,
  );
}

/**
 * What `library.list(options)` gives, live across tabs. It is empty until it has loaded, and keeps its chats while
 * only `limit` or `offset` change. A failure goes to the nearest error boundary.
 */
export function useChatList<Metadata extends object>(
  library: ChatLibrary<Metadata, object> | null | undefined,
  options?: ListOptions<Metadata>,
): readonly ListedChat<Metadata>[] {
  // Options are compared by value, since a component writes them anew at each render.
  const plain = withPlainWhere(options) ?? {};
  const [asked, filter] = [JSON.stringify(plain), JSON.stringify(plain.where)];
  const [listed, setListed] = useState<{
    library: ChatLibrary<Metadata, object>;
    filter: string;
    chats?: ListedChat<Metadata>[];
    error?: unknown;
  }>();
  useEffect(() => {
    if (!library) return undefined;
    let isMounted = true;
    let wanted = 0;
    // Changes that come during one listing are served by one more.
    async function refresh(from: ChatLibrary<Metadata, object>): Promise<void> {
      if (wanted++ > 0) return;
      for (; wanted > 0 && isMounted; wanted = wanted > 1 ? 1 : 0) {
        const outcome = await from.list(JSON.parse(asked)).then(
          (chats) => ({ chats }),
          (error: unknown) => ({ error }),
        );
        if (isMounted) setListed({ library: from, filter, ...outcome });
      }
    }
    const unsubscribe = library.subscribe(() => refresh(library));
    void refresh(library);
    return () => {
      isMounted = false;
      unsubscribe();
    };
  }, [library, asked, filter]);
  if (!listed || listed.library !== library || listed.filter !== filter) return NONE;
  if (!listed.chats) throw listed.error;
  return listed.chats;
}

/** What one component sees of a chat. */
class View {
  showsDraft = false;
  #last: AnySnapshot | undefined;

  constructor(private readonly chat: Chat | null | undefined) {}

  readonly getSnapshot = (): AnySnapshot => {
    const [last, next] = [this.#last, this.chat?.getSnapshot() ?? LOADING];
    const isAlike = (key: keyof AnySnapshot): boolean =>
      (key === 'draft' && !this.showsDraft) || next[key] === last?.[key];
    return (this.#last = last && (Object.keys(next) as (keyof AnySnapshot)[]).every(isAlike) ? last : next);
  };
}

function actionsFor(chat: Chat | null | undefined, onFailure: (error: unknown) => void): ChatActions {
  async function turn(input: string | object): Promise<unknown> {
    if (!chat) throw new Error('the chat is not open yet');
    if ('queue' in chat) return chat.send(typeof input === 'string' ? { text: input } : input);
    const { signal, ...given } =
      typeof input === 'string' ? ({ message: { content: input } } as SendInput) : (input as SendInput);
    const controller = new AbortController();
    const abort = (): void => controller.abort(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    if (!turns.has(chat)) turns.set(chat, controller);
    try {
      return await chat.stream({ ...given, signal: controller.signal });
    } finally {
      signal?.removeEventListener('abort', abort);
      if (turns.get(chat) === controller) turns.delete(chat);
    }
  }
  return {
    send: (input) =>
      turn(input).then(
        (result) => (typeof input === 'string' || result) as boolean,
        (error: unknown) => {
          if ((error as Error | undefined)?.name !== 'AbortError') onFailure(error);
          return false;
        },
      ),
    stop: () => chat && ('queue' in chat ? chat.interrupt() : turns.get(chat)?.abort()),
  };
}
