/** Fields that a provider or an app adds. They are passed on as they are. */
export interface Extras {
  [field: string]: unknown;
}

export interface ToolCall extends Extras {
  id: string;
  type: 'function';
  function: { name: string; /** A JSON object, as text. */ arguments: string } & Extras;
}

export interface AssistantMessage extends Extras {
  role: 'assistant';
  content: string;
  tool_calls?: ToolCall[];
  reasoning_content?: string;
}

/** An entry of the context that a model gets. */
export type ModelMessage =
  | ({ role: 'system'; content: string } & Extras)
  | ({ role: 'user'; content: string } & Extras)
  | AssistantMessage
  | ({ role: 'tool'; content: string; tool_call_id: string } & Extras);

export interface TranscriptRow {
  role: 'user' | 'assistant' | 'tool';
  content: string;
  /** The assistant's display name, or the tool's name. */
  name?: string;
  /** Of a tool row: `'requested'`, or what the app gave with the result. */
  status?: string;
  /** Epoch milliseconds. A row from another program may have none, or text. */
  timestamp?: number | string;
}

export interface UserInput extends Extras {
  role?: 'user';
  content: string;
  /** With false, the turn leaves no trace. */
  persist?: boolean;
}

export interface ToolResultInput extends Extras {
  role: 'tool';
  tool_call_id: string;
  /** For the model, in this one request. It is never stored. */
  content: string;
  /** What people may read of the result. This is what is stored. */
  message?: string;
  name?: string;
  status?: string;
  persist?: boolean;
}
