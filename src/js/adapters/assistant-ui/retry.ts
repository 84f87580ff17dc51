// What Reload does on the message that shows a failure.
import type { ChatService } from '../../core/service/service.js';
import type { SnapshotMessage } from '../../types/chat.js';

export type Action = (service: ChatService) => Promise<unknown>;

/** By service, since a thread may be left and opened again. */
const failures = new WeakMap<ChatService, { headId: string | undefined; again: Action }>();

const headOf = (service: ChatService): SnapshotMessage | undefined => service.getSnapshot().messages.at(-1);

/** Runs the action. If that fails, `again` is its retry for as long as the thread ends where it did before. */
export async function retriable(service: ChatService, action: Action, again: Action): Promise<void> {
  const headId = headOf(service)?.id;
  try {
    await action(service);
  } catch (error) {
    failures.set(service, { headId, again });
    throw error;
  }
}

/** An action that came to nothing is repeated. Otherwise the turn goes on, and a broken reply gets another version. */
export function retryOf(service: ChatService): Action {
  const [failure, head] = [failures.get(service), headOf(service)];
  failures.delete(service);
  if (failure && failure.headId === head?.id) return failure.again;
  return head?.role === 'assistant' && !head.tool_calls ? (chat) => chat.regenerate(head.id) : (chat) => chat.send();
}
