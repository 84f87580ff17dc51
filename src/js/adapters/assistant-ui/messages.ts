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
  /** For each of its tool calls that waits for an answer, the id to respond to. */
  pending: Map<string, string>;
  hasEarlier: boolean;
}

type Shown = Pick<ServiceSnapshot, 'messages' | 'pendingApprovals' | 'pendingCalls'>;

export const UNDER_WAY = 'chatkeep-under-way';

const DONE: Status = { type: 'complete', reason: 'stop' };
const CANCELLED: Status = { type: 'incomplete', reason: 'cancelled' };
const CUT: Record<string, Status> = {
  length: { type: 'incomplete', reason: 'length' },
  content_filter: { type: 'incomplete', reason: 'content-filter' },
};

function grouped(messages: readonly SnapshotMessage[]): Group[] {
  const groups: Group[] = [];
  let calling: Group | undefined;
  messages.forEach((message, at) => {
    const previous = messages[at - 1];
    if (message.role === 'tool') calling?.members.push(message);
    else if (message.role === 'assistant' && previous?.role === 'reasoning') groups.at(-1)?.members.push(message);
    else if (message.role !== 'system' && message.role !== 'developer')
      groups.push({ after: previous?.id ?? '', members: [message] });
    if (message.tool_calls) calling = groups.at(-1);
  });
  return groups;
}

function question(
  { content, createdAt, metadata: custom, attachments = [] }: SnapshotMessage,
  previews: ReadonlyMap<string, string>,
): ThreadMessageLike {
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
  return { role: 'user', content, createdAt, attachments: shown, metadata: { custom } };
}

/** The message that stands for the group: a reply, and not its reasoning or results. */
const mainOf = ({ members }: Group): SnapshotMessage => members.find(({ role }) => role === 'assistant') ?? members[0];

function reply(group: Group, { pendingApprovals, pendingCalls }: Shown, pending: Thread['pending']): ThreadMessageLike {
  const [{ members }, message] = [group, mainOf(group)];
  const {
    model,
    usage,
    omitted,
    finishReason,
    sources = [],
    parts = [],
    metadata: { feedback, ...custom } = {},
  } = message;
  let status = message.interrupted ? CANCELLED : (CUT[finishReason ?? ''] ?? DONE);
  const calls = (message.tool_calls ?? []).map(({ id, function: { name, arguments: argsText } }): Part => {
    const call = { type: 'tool-call', toolCallId: `${message.id}-${id}`, toolName: name, argsText } as const;
    const results = members.filter((result) => result.tool_call_id === id);
    if (results.length > 0) {
      return {
        ...call,
        result: results.map((result) => result.content).join('\n'),
        artifact: results[0]?.data,
        isError: results.some((result) => result.outcome),
      };
    }
    const [asked, waiting] = [pendingApprovals, pendingCalls].map((all) =>
      all.find((one) => one.id === id || one.id === `${id}-${message.id}`),
    );
    if (waiting) pending.set(call.toolCallId, waiting.id);
    if (asked || waiting) status = { type: 'requires-action', reason: asked ? 'interrupt' : 'tool-calls' };
    return asked ? { ...call, approval: { id: asked.id } } : call;
  });
  const content: Part[] = [
    { type: 'reasoning', text: members[0].role === 'reasoning' ? members[0].content : (message.reasoning ?? '') },
    { type: 'text', text: message.role === 'reasoning' ? '' : message.content },
    ...calls,
    ...sources.flatMap(({ url, title }, at): Part[] =>
      url ? [{ type: 'source', sourceType: 'url', id: `${message.id}-${at}`, url, title }] : [],
    ),
    ...parts.map(({ type, data }): Part => ({ type: 'data', name: type.replace(/^data-/, ''), data })),
  ];
  const metadata = { submittedFeedback: feedback as never, custom: { ...custom, model, usage, omitted, sources } };
  return { role: 'assistant', content, createdAt: members[0].createdAt, status, metadata };
}

/**
 * The last `count` messages. Their alternatives are there only to be counted and switched to, so they
 * are empty. An id is a place among siblings, which stays the same whichever is active.
 */
export function threadOf(
  service: ChatService | undefined,
  snapshot: Shown,
  count: number,
  previews: ReadonlyMap<string, string>,
): Thread {
  const groups = grouped(snapshot.messages);
  const listed: { message: ThreadMessageLike; parentId: string | null }[] = [];
  const [ids, pending] = [new Map<string, string>(), new Map<string, string>()];
  let headId: string | null = null;
  for (const group of groups.slice(-count)) {
    const first = mainOf(group);
    const active = first.role === 'user' ? question(first, previews) : reply(group, snapshot, pending);
    const parentId = headId;
    alternatives(service, first.id).forEach((sibling, place) => {
      const id = `${group.after}:${place}`;
      ids.set(id, sibling);
      listed.push({
        parentId,
        message: sibling === first.id ? { ...active, id } : { role: active.role, content: [], id },
      });
      if (sibling === first.id) headId = id;
    });
  }
  return {
    items: ExportedMessageRepository.fromBranchableArray(listed).messages,
    headId,
    ids,
    pending,
    hasEarlier: groups.length > count,
  };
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
export function repositoryOf(
  { items, headId }: Thread,
  draft: Draft | null,
  isRunning: boolean,
  error: unknown,
): ExportedMessageRepository {
  if (!isRunning && !error) return { messages: items, headId };
  const content: Part[] = [
    { type: 'reasoning', text: draft?.reasoning ?? '' },
    { type: 'text', text: draft?.content ?? '' },
    ...(draft?.toolCalls ?? []).map(({ name, args }, at): Part => ({
      type: 'tool-call',
      toolCallId: `${UNDER_WAY}-${at}`,
      toolName: name,
      args: args as never,
    })),
  ];
  const status: Status = isRunning
    ? { type: 'running' }
    : { type: 'incomplete', reason: 'error', error: (error as Error).message ?? String(error) };
  const last = ExportedMessageRepository.fromBranchableArray([
    { parentId: headId, message: { id: UNDER_WAY, role: 'assistant', content, status } },
  ]);
  return { messages: [...items, ...last.messages], headId: UNDER_WAY };
}
