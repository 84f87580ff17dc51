import { useEffect, useMemo, useState, useSyncExternalStore } from 'react';
import type { ChatLibrary } from './library.js';
import type { ChatService } from './core/service/service.js';
import type { PersistentAIChatSession } from './core/session.js';
import type { ServiceSnapshot } from './types/chat.js';
import type { ChatSummary } from './types/library.js';
import type { SessionSnapshot } from './types/session.js';
import type { Draft } from './types/snapshot.js';

type Chat = PersistentAIChatSession | ChatService;
type AnySnapshot = SessionSnapshot | ServiceSnapshot;

export interface ChatActions {
  /** Streams one turn. It never rejects: a failure is in `error`. Resolves whether there was none. */
  send(text: string): Promise<boolean>;
  stop(): void;
}

const LOADING: SessionSnapshot = { messages: [], status: 'loading', draft: null, pendingApprovals: [], error: null, question: null };
const NO_CHATS: readonly ChatSummary[] = [];
const never = () => (): void => undefined;

/** So that `stop` works from any component that shows the session. */
const turns = new WeakMap<Chat, AbortController>();

/**
 * The chat's snapshot, with `send` and `stop`. On the server, and without a chat, it is empty and loading.
 *
 * A component renders for each token only if it reads `draft`. So show the reply under way in a
 * component of its own, with `useDraft`.
 */
export function useChat(chat: PersistentAIChatSession | null | undefined): SessionSnapshot & ChatActions;
export function useChat(chat: ChatService | null | undefined): ServiceSnapshot & ChatActions;
export function useChat(chat: Chat | null | undefined): AnySnapshot & ChatActions;
export function useChat(chat: Chat | null | undefined): AnySnapshot & ChatActions {
  const view = useMemo(() => new View(chat), [chat]);
  const snapshot = useSyncExternalStore(chat?.subscribe ?? never, view.getSnapshot, () => LOADING);
  const [refusal, setRefusal] = useState<{ at: AnySnapshot | undefined; error: unknown }>();
  const actions = useMemo(() => actionsFor(chat, (error) => setRefusal({ at: view.getSnapshot(), error })), [chat, view]);
  return useMemo(
    () => ({
      ...snapshot,
      ...actions,
      // A turn that was refused before it began is not in the snapshot.
      error: snapshot.error ?? (refusal?.at === snapshot ? refusal.error : null),
      get draft() {
        view.showsDraft = true;
        return snapshot.draft;
      },
    }),
    [snapshot, actions, refusal, view],
  );
}

export function useDraft(chat: Chat | null | undefined): Draft | null {
  return useSyncExternalStore(chat?.subscribe ?? never, () => chat?.getSnapshot().draft ?? null, () => null);
}

/** Newest first, and live across tabs. It is empty until it has loaded. A failure goes to the nearest error boundary. */
export function useChatList(library: ChatLibrary | null | undefined): readonly ChatSummary[] {
  const [listed, setListed] = useState<{ library: ChatLibrary; chats?: ChatSummary[]; error?: unknown }>();
  useEffect(() => {
    if (!library) return undefined;
    let isMounted = true;
    let wanted = 0;
    // Changes that come during one listing are served by one more.
    async function refresh(from: ChatLibrary): Promise<void> {
      if (wanted++ > 0) return;
      for (; wanted > 0 && isMounted; wanted = wanted > 1 ? 1 : 0) {
        const outcome = await from.list().then((chats) => ({ chats }), (error: unknown) => ({ error }));
        if (isMounted) setListed({ library: from, ...outcome });
      }
    }
    const unsubscribe = library.subscribe(() => refresh(library));
    void refresh(library);
    return () => {
      isMounted = false;
      unsubscribe();
    };
  }, [library]);
  if (!listed || listed.library !== library) return NO_CHATS;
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
    const isAlike = (key: keyof AnySnapshot): boolean => (key === 'draft' && !this.showsDraft) || next[key] === last?.[key];
    return (this.#last = last && (Object.keys(next) as (keyof AnySnapshot)[]).every(isAlike) ? last : next);
  };
}

function actionsFor(chat: Chat | null | undefined, onFailure: (error: unknown) => void): ChatActions {
  async function turn(content: string): Promise<void> {
    if (!chat) throw new Error('the chat is not open yet');
    if ('queue' in chat) {
      // Through the queue, so that it cannot come between a reply under way and its question.
      await chat.queue().user(content);
      return chat.send();
    }
    const controller = new AbortController();
    if (!turns.has(chat)) turns.set(chat, controller);
    try {
      await chat.stream({ message: { content }, signal: controller.signal });
    } finally {
      if (turns.get(chat) === controller) turns.delete(chat);
    }
  }
  return {
    send: (text) =>
      turn(text).then(
        () => true,
        (error: unknown) => {
          if ((error as Error | undefined)?.name !== 'AbortError') onFailure(error);
          return false;
        },
      ),
    stop: () => chat && ('queue' in chat ? chat.interrupt() : turns.get(chat)?.abort()),
  };
}
