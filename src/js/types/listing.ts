import type { ChatSummary } from './library.js';

export interface ListedChat<Metadata extends object = Record<string, unknown>> extends ChatSummary {
  /** What `update` has set. It is empty until then. */
  metadata: Partial<Metadata>;
}

export interface ChatChanges<Metadata extends object = Record<string, unknown>> {
  /** A blank or null title goes back to the default, which is the first question. */
  title?: string | null;
  /** JSON. Each key replaces the one that is there, and null removes it. */
  metadata?: { [Key in keyof Metadata]?: Metadata[Key] | null };
}
