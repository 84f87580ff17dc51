import * as core from '#wasm';
import type { RoutableResponse, ToolArguments, ToolHandlers } from '../types/router.js';
import { ensureStarted } from './wasm.js';

/** Parses a string, and checks that the arguments are a plain object with a `message`. */
export function parseArguments(value: unknown, name = ''): ToolArguments {
  ensureStarted();
  return core.parseArguments(value, name) as ToolArguments;
}

/**
 * Runs a reply's calls one after another, and stops at the first failure. One call resolves its
 * handler's value; several resolve an array.
 */
export async function handleResponse(response: RoutableResponse = {}, handlers: ToolHandlers = {}): Promise<unknown> {
  ensureStarted();
  return core.handleResponse(response, handlers);
}

/** Runs a map of tool name to arguments, all at once. */
export async function handleStreamedCalls(
  calls: Record<string, unknown> = {},
  handlers: ToolHandlers = {},
): Promise<PromiseSettledResult<unknown>[]> {
  ensureStarted();
  return core.handleStreamedCalls(calls, handlers);
}

export const ToolCallRouter = { parseArguments, handleResponse, handleStreamedCalls };
