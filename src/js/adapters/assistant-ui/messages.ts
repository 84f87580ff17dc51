// A service's active branch as assistant-ui's messages.

import { ExportedMessageRepository, type ThreadMessageLike } from '@assistant-ui/react';
import type { ChatService } from '../../core/service/service.js';
import type { ServiceSnapshot, SnapshotMessage } from '../../types/chat.js';
import type { Draft } from '../../types/snapshot.js';

type Item = ExportedMessageRepository['messages'][number];
type Part = Exclude<ThreadMessageLike['content'], string>[number];
type Status = NonNullable<ThreadMessageLike['status']>;

/** One of assistant-ui's messages: a question, or a reply with its reasoning and its calls' results. */
interface Group {
  /** The message before it. */
  after: string;
  members: [SnapshotMessage, ...SnapshotMessage[]];
}

export interface Thread {
  items: Item[];
  headId: string | null;
  /** Our id for each of assistant-ui's. */
  ids: Map<string, string>;
  hasEarlier: boolean;
}

export const UNDER_WAY = 'chatkeep-under-way';

const DONE: Status = { type: 'complete', reason: 'stop' };

function grouped(messages: readonly SnapshotMessage[]): Group[] {
  const groups: Group[] = [];
  let calling: Group | undefined;
  messages.forEach((message, at) => {
    const previous = messages[at - 1];
    if (message.role === 'tool') calling?.members.push(message);
    else if (message.role === 'assistant' && previous?.role === 'reasoning') groups.at(-1)?.members.push(message);
    else if (message.role !== 'system' && message.role !== 'developer') groups.push({ after: previous?.id ?? '', members: [message] });
    if (message.tool_calls) calling = groups.at(-1);
  });
  return groups;
}

function question({ content, createdAt, attachments = [] }: SnapshotMessage, previews: ReadonlyMap<string, string>): ThreadMessageLike {
  const shown = attachments.map(({ id, name, type }, at) => {
    const image = previews.get(id);
    return {
      id: `${id}-${at}`,
      name,
      contentType: type,
      type: type.startsWith('image/') ? 'image' : 'document',
      status: { type: 'complete' } as const,
      content: image ? [{ type: 'image' as const, image }] : [],
    };
  });
  return { role: 'user', content, createdAt, attachments: shown };
}

function reply({ members }: Group, { pendingApprovals }: Pick<ServiceSnapshot, 'pendingApprovals'>): ThreadMessageLike {
  let status = DONE;
  const content = members.flatMap((message): Part[] => {
    if (message.role === 'tool') return [];
    if (message.interrupted) status = { type: 'incomplete', reason: 'cancelled' };
    const calls = (message.tool_calls ?? []).map(({ id, function: { name, arguments: argsText } }): Part => {
      const call = { type: 'tool-call', toolCallId: `${message.id}-${id}`, toolName: name, argsText } as const;
      const results = members.filter((result) => result.tool_call_id === id);
      if (results.length > 0) return { ...call, result: results.map((result) => result.content).join('\n'), isError: results.some((result) => result.outcome) };
      const asked = pendingApprovals.find((approval) => approval.id === id || approval.id === `${id}-${message.id}`);
      if (!asked) return call;
      status = { type: 'requires-action', reason: 'interrupt' };
      return { ...call, approval: { id: asked.id } };
    });
    const isReasoning = message.role === 'reasoning';
    return [{ type: 'reasoning', text: isReasoning ? message.content : (message.reasoning ?? '') }, { type: 'text', text: isReasoning ? '' : message.content }, ...calls];
  });
  return { role: 'assistant', content, createdAt: members[0].createdAt, status };
}

/**
 * The last `count` messages. Their alternatives are there only to be counted and switched to, so they
 * are empty. An id is a place among siblings, which stays the same whichever is active.
 */
export function threadOf(
  service: ChatService | undefined,
  snapshot: Pick<ServiceSnapshot, 'messages' | 'pendingApprovals'>,
  count: number,
  previews: ReadonlyMap<string, string>,
): Thread {
  const groups = grouped(snapshot.messages);
  const listed: { message: ThreadMessageLike; parentId: string | null }[] = [];
  const ids = new Map<string, string>();
  let headId: string | null = null;
  for (const group of groups.slice(-count)) {
    const [first] = group.members;
    const active = first.role === 'user' ? question(first, previews) : reply(group, snapshot);
    const parentId = headId;
    alternatives(service, first.id).forEach((sibling, place) => {
      const id = `${group.after}:${place}`;
      ids.set(id, sibling);
      listed.push({ parentId, message: sibling === first.id ? { ...active, id } : { role: active.role, content: [], id } });
      if (sibling === first.id) headId = id;
    });
  }
  return { items: ExportedMessageRepository.fromBranchableArray(listed).messages, headId, ids, hasEarlier: groups.length > count };
}

function alternatives(service: ChatService | undefined, id: string): string[] {
  try {
    return service?.branches(id) ?? [id];
  } catch {
    // The chat has moved on since this snapshot, and the next render is on its way.
    return [id];
  }
}

/** With a last message for the reply under way, or for the reason why there is none. */
export function repositoryOf({ items, headId }: Thread, draft: Draft | null, isRunning: boolean, error: unknown): ExportedMessageRepository {
  if (!isRunning && !error) return { messages: items, headId };
  const content: Part[] = [
    { type: 'reasoning', text: draft?.reasoning ?? '' },
    { type: 'text', text: draft?.content ?? '' },
    ...(draft?.toolCalls ?? []).map(({ name, args }, at): Part => ({ type: 'tool-call', toolCallId: `${UNDER_WAY}-${at}`, toolName: name, args: args as never })),
  ];
  const status: Status = isRunning ? { type: 'running' } : { type: 'incomplete', reason: 'error', error: (error as Error).message ?? String(error) };
  const last = ExportedMessageRepository.fromBranchableArray([{ parentId: headId, message: { id: UNDER_WAY, role: 'assistant', content, status } }]);
  return { messages: [...items, ...last.messages], headId: UNDER_WAY };
}
