// A tool as the core uses it.
import type { PartialToolResult, ToolContext } from '../../types/tools.js';
import { type ReadFile, readAttachments } from './attachments.js';
import type { Tool } from './tool.js';

type Args = Record<string, unknown>;

export interface Returned {
  result: PartialToolResult;
  files: ReadFile[];
}

export interface ToolHandle {
  idempotent: boolean;
  isAnsweredByApp: boolean;
  isTransient: boolean;
  /** Rejects if the arguments do not fit. */
  check(args: Args): unknown;
  needsApproval(args: Args): unknown;
  execute(args: Args, context: ToolContext): Promise<Returned[]>;
}

export async function withFiles(result: PartialToolResult): Promise<Returned> {
  return { result, files: await readAttachments(result.attachments ?? []) };
}

export function handleOf(tool: Tool): ToolHandle {
  return {
    get idempotent() {
      return tool.idempotent;
    },
    isAnsweredByApp: !!tool.isAnsweredByApp,
    isTransient: !!tool.isTransient,
    check: (args) => tool.validate?.(args),
    needsApproval: (args) => (typeof tool.needsApproval === 'function' ? tool.needsApproval(args) : tool.needsApproval),
    execute: async (args, context) => Promise.all((await tool.execute(args, context)).map(withFiles)),
  };
}
