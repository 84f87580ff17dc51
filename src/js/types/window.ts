import type { ModelMessage } from './messages.js';

export interface ContextWindow {
  /** For the request alone: the model's context, less room for its reply. */
  maxTokens: number;
  /** By default a third of the UTF-8 bytes. */
  countTokens?: (text: string) => number | PromiseLike<number>;
  /**
   * Puts a rolling summary in place of the turns that were left out. With true, the chat's own model
   * writes it. A failure is logged, and the turn goes on without a newer summary.
   */
  summarize?:
    | boolean
    | ((dropped: {
        summary: string | null;
        messages: ModelMessage[];
        signal: AbortSignal | null;
      }) => string | PromiseLike<string>);
}

/** How much the request for a reply left out or shortened. It is there only if the model did not see everything. */
export interface Omitted {
  turns: number;
  attachments: number;
  /** Tools' results, and calls' long arguments. */
  results: number;
}
