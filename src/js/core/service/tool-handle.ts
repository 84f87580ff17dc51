// A tool as the core uses it.
import type { SnapshotMessage } from '../../types/chat.js';
import type { PartialToolResult, ToolContext } from '../../types/tools.js';
import { type ReadFile, readAttachments } from './attachments.js';
import type { Tool } from './tool.js';

type Args = Record<string, unknown>;

export interface Returned {
  result: PartialToolResult;
  files: ReadFile[];
}

/** The service that makes a call. */
export interface Caller {
  /** Runs the app's code as a callback that the send waits for. */
  run<Result>(callback: () => Result): Result;
  messages(): readonly SnapshotMessage<object>[];
}

export const CALLER = Symbol('caller');

/** A tool's context has its caller, unless the app runs the tool itself. */
export interface CallerContext {
  [CALLER]?: Caller;
}

export interface ToolHandle {
  idempotent: boolean;
  isAnsweredByApp: boolean;
  isTransient: boolean;
  timeout: number | undefined;
  /** Gives the JSON Schema of the arguments, if they are validated. */
  schema(): object | undefined;
  /** Rejects if the arguments do not fit. */
  check(args: Args): unknown;
  needsApproval(args: Args, callId: string): unknown;
  execute(args: Args, context: ToolContext): Promise<Returned[]>;
}

export async function withFiles(result: PartialToolResult): Promise<Returned> {
  return { result, files: await readAttachments(result.attachments ?? []) };
}

export function handleOf(tool: Tool, caller: Caller): ToolHandle {
  const withCaller = <Context>(context: Context): Context & CallerContext => ({ ...context, [CALLER]: caller });
  return {
    get idempotent() {
      return tool.idempotent;
    },
    isAnsweredByApp: !!tool.isAnsweredByApp,
    isTransient: !!tool.isTransient,
    timeout: tool.timeLimit,
    schema: () => tool.validate && tool.parameters.toJSON(),
    check: (args) => tool.validate?.(args),
    needsApproval: (args, callId) =>
      typeof tool.needsApproval === 'function'
        ? caller.run(() => tool.needsApproval?.(args, withCaller({ callId })))
        : tool.needsApproval,
    execute: async (args, context) =>
      Promise.all((await caller.run(() => tool.execute(args, withCaller(context)))).map(withFiles)),
  };
}
