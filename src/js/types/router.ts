export interface ToolArguments {
  /** What the model tells the user that the call does. */
  message: string;
  [field: string]: unknown;
}

/** By tool name. Each is called as a method, and its arguments are only known to have `message`. */
export type ToolHandlers = Record<string, { handle(args: ToolArguments): unknown }['handle']>;

interface WithCalls {
  message?: { content?: unknown; tool_calls?: readonly object[] | null };
}

/** A chat completion, or a session's result. */
export interface RoutableResponse extends WithCalls {
  choices?: readonly WithCalls[];
}
