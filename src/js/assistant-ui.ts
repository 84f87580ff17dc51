import { type AppendMessage, type AssistantRuntime, type ThreadMessage, useExternalStoreRuntime } from '@assistant-ui/react';
import { useMemo, useState } from 'react';
import { attachments, usePreviews } from './adapters/assistant-ui/attachments.js';
import { UNDER_WAY, repositoryOf, threadOf } from './adapters/assistant-ui/messages.js';
import { type RuntimeOptions, useThreads } from './adapters/assistant-ui/threads.js';
import { useChat } from './react.js';
import type { ChatService } from './core/service/service.js';

export type { RuntimeOptions };

const PAGE = 100;

const textOf = ({ content }: AppendMessage): string => content.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n\n');

/** A runtime whose threads are the app's durable `ChatService` chats. It takes the options of `ChatService.create`. */
export function useChatkeepRuntime(options: RuntimeOptions): AssistantRuntime {
  const { service, error: unopened, list } = useThreads(options);
  const { messages, pendingApprovals, status, draft, error } = useChat(service);
  const [earlier, setEarlier] = useState({ service, count: PAGE });
  const [refusal, setRefusal] = useState<{ service: ChatService | undefined; error: unknown }>();

  const count = earlier.service === service ? earlier.count : PAGE;
  const previews = usePreviews(service, useMemo(() => messages.slice(-3 * count), [messages, count]));
  const thread = useMemo(() => threadOf(service, { messages, pendingApprovals }, count, previews), [service, messages, pendingApprovals, count, previews]);
  const isRunning = ['waiting', 'streaming', 'tools', 'elsewhere'].includes(status);
  const failure = unopened ?? error ?? (refusal?.service === service ? refusal?.error : null);
  const messageRepository = useMemo(() => repositoryOf(thread, draft, isRunning, failure), [thread, draft, isRunning, failure]);

  /** assistant-ui does not catch, so a failure is shown in the thread instead. */
  async function act(action: (service: ChatService) => Promise<void>): Promise<void> {
    setRefusal(undefined);
    if (service) await action(service).catch((error: unknown) => setRefusal({ service, error }));
  }
  const ourId = (id: string | null): string => thread.ids.get(id ?? '') ?? '';

  return useExternalStoreRuntime<ThreadMessage>({
    messageRepository,
    isRunning,
    isLoading: !service && !unopened,
    // Each thread has a composer of its own, so text typed before the first is chosen would be lost.
    isDisabled: list.threadId === undefined,
    isSendDisabled: !service,
    hasEarlier: thread.hasEarlier,
    onLoadEarlier: async () => setEarlier({ service, count: count + PAGE }),

    onNew: (message) =>
      act(async (chat) => {
        await chat.chat().user(textOf(message), { attachments: message.attachments?.flatMap(({ file }) => file ?? []) });
        await chat.send();
      }),
    onEdit: (message) => act((chat) => chat.edit(ourId(message.sourceId), textOf(message))),
    onReload: (parentId, { sourceId }) => act((chat) => (sourceId === UNDER_WAY ? chat.send() : chat.regenerate(ourId(sourceId ?? parentId)))),
    onCancel: async () => service?.interrupt(),
    onRespondToToolApproval: ({ approvalId, approved, reason }) => act((chat) => (approved ? chat.approve(approvalId) : chat.deny(approvalId, reason))),
    // Its presence turns the branch picker on. The switch itself comes to the next one.
    setMessages: () => undefined,
    unstable_onBranchChange: ({ headId }) => void act((chat) => chat.switchBranch(ourId(headId))),
    adapters: { attachments, threadList: list },
  });
}
