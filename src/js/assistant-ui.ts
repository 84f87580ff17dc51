import {
  type AppendMessage,
  type AssistantRuntime,
  MessageNotSentError,
  type ModelContext,
  type ThreadMessage,
  useExternalStoreRuntime,
} from '@assistant-ui/react';
import { useEffect, useMemo, useState } from 'react';
import { attachments, usePreviews } from './adapters/assistant-ui/attachments.js';
import { filesOf, textOf, toolsOf } from './adapters/assistant-ui/input.js';
import { UNDER_WAY, repositoryOf, threadOf } from './adapters/assistant-ui/messages.js';
import { type ThreadOptions, useThreads } from './adapters/assistant-ui/threads.js';
import { checkAttachment } from './core/service/attachments.js';
import type { ChatService, ServiceOptions } from './core/service/service.js';
import { useChat, useChatService } from './react.js';

export interface RuntimeOptions extends Omit<ServiceOptions, keyof ThreadOptions>, ThreadOptions {}

type Action = (service: ChatService) => Promise<unknown>;

const PAGE = 100;

/** A runtime whose threads are the app's durable `ChatService` chats. It takes the options of `ChatService.create`. */
export function useChatkeepRuntime({
  chatFileName,
  onThreadChange,
  systemPrompt,
  tools = [],
  ...options
}: RuntimeOptions): AssistantRuntime {
  const { error: unlisted, list, onOpened } = useThreads({ storage: options.storage, chatFileName, onThreadChange });
  const [context, setContext] = useState<ModelContext>({});
  const service = useChatService(list.threadId, {
    ...options,
    tools: [...tools, ...useMemo(() => toolsOf(context), [context])],
  });
  useEffect(() => {
    const leaf = service?.chat().system().prompt('instructions');
    leaf?.setTitle('');
    leaf?.setContent([systemPrompt, context.system].filter(Boolean).join('\n\n'));
  }, [service, systemPrompt, context]);

  const { messages, pendingApprovals, pendingCalls, status, draft, error } = useChat(service);
  const [earlier, setEarlier] = useState({ service, count: PAGE });
  const [refusal, setRefusal] = useState<{ service: ChatService | undefined; error: unknown }>();
  const count = earlier.service === service ? earlier.count : PAGE;
  const previews = usePreviews(
    service,
    useMemo(() => messages.slice(-3 * count), [messages, count]),
  );
  const thread = useMemo(
    () => threadOf(service, { messages, pendingApprovals, pendingCalls }, count, previews),
    [service, messages, pendingApprovals, pendingCalls, count, previews],
  );
  const isRunning = ['waiting', 'streaming', 'tools', 'elsewhere'].includes(status);
  const failure = unlisted ?? error ?? (refusal?.service === service ? refusal?.error : null);
  const messageRepository = useMemo(
    () => repositoryOf(thread, draft, isRunning, failure),
    [thread, draft, isRunning, failure],
  );

  /** assistant-ui does not catch, so a failure is shown in the thread instead. Resolves whether there was none. */
  async function accept(action: Action): Promise<boolean> {
    setRefusal(undefined);
    try {
      if (service) await action(service);
      return !!service;
    } catch (error) {
      setRefusal({ service, error });
      return false;
    }
  }
  const act = async (action: Action): Promise<void> => void (await accept(action));
  const ourId = (id: string | null): string => thread.ids.get(id ?? '') ?? '';
  const readFiles = (message: AppendMessage, chat: ChatService): Promise<File[]> =>
    filesOf(message, (id) => chat.attachment(id));

  async function onNew(message: AppendMessage): Promise<void> {
    const isStored = await accept(async (chat) => {
      if (message.role === 'system')
        throw new TypeError('a thread has no system messages. Use useAssistantInstructions');
      await (message.role === 'user'
        ? chat.chat().user(textOf(message), { attachments: await readFiles(message, chat) })
        : chat.chat().assistant(textOf(message)));
    });
    // This gives the composer its text back.
    if (!isStored) throw new MessageNotSentError();
    if (message.startRun ?? message.role === 'user') await act((chat) => chat.send());
  }

  async function onEdit(message: AppendMessage): Promise<void> {
    let files: File[] = [];
    const isUsable = await accept(async (chat) =>
      Promise.all((files = await readFiles(message, chat)).map(checkAttachment)),
    );
    if (!isUsable) throw new MessageNotSentError();
    await act((chat) => chat.edit(ourId(message.sourceId), textOf(message), { attachments: files }));
  }

  const runtime = useExternalStoreRuntime<ThreadMessage>({
    messageRepository,
    isRunning,
    isLoading: status === 'loading' && !unlisted,
    // Each thread has a composer of its own, so text typed before the first is chosen would be lost.
    isDisabled: list.threadId === undefined,
    isSendDisabled: status === 'loading',
    hasEarlier: thread.hasEarlier,
    onLoadEarlier: async () => setEarlier({ service, count: count + PAGE }),
    onNew,
    onEdit,
    onDelete: (id) => act((chat) => chat.erase(ourId(id))),
    onReload: (parentId, { sourceId }) =>
      act((chat) => (sourceId === UNDER_WAY ? chat.retry() : chat.regenerate(ourId(sourceId ?? parentId)))),
    onCancel: async () => service?.interrupt(),
    onRespondToToolApproval: ({ approvalId, approved, reason }) =>
      act((chat) => (approved ? chat.approve(approvalId) : chat.deny(approvalId, reason))),
    onAddToolResult: ({ toolCallId, result }) =>
      act((chat) => chat.respond(thread.pending.get(toolCallId) ?? toolCallId, result)),
    // Its presence turns the branch picker on. The switch itself comes to the next one.
    setMessages: () => undefined,
    unstable_onBranchChange: ({ headId }) => void act((chat) => chat.switchBranch(ourId(headId))),
    adapters: {
      attachments,
      threadList: list,
      feedback: {
        submit: ({ message, ...feedback }) => void act((chat) => chat.annotate(ourId(message.id), { feedback })),
      },
    },
  });
  // After the runtime's own effect, in which it takes this render's thread and callbacks.
  useEffect(() => {
    if (status !== 'loading') onOpened();
  });
  useEffect(() => {
    const read = (): void => setContext(runtime.thread.getModelContext());
    read();
    return runtime.thread.unstable_on('modelContextUpdate', read);
  }, [runtime]);
  return runtime;
}
