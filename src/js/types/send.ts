import type { AnyMetadata, SnapshotMessage, Source, StoredMessage } from './chat.js';
import type { RequestOptions } from './provider.js';
import type { PlainSchema, StandardSchema } from './tools.js';

export interface SendOptions<Metadata extends object = AnyMetadata, Output = unknown> {
  /** With this or `attachments`, the user's message is added first. */
  text?: string;
  attachments?: readonly Blob[];
  /** Of the user's message. */
  metadata?: Partial<Metadata>;
  /** Laid over the service's `request`, for this send. */
  request?: RequestOptions;
  /** The reply is to be JSON that fits this Standard Schema or JSON Schema. */
  output?: StandardSchema<Output> | PlainSchema;
  /** Stops this send alone, which then rejects. Its message stays. */
  signal?: AbortSignal | null;
}

export interface SendResult<Metadata extends object = AnyMetadata, Output = unknown> {
  /** The last reply that this send stored, or null if there is none. */
  message: SnapshotMessage<Metadata> | null;
  /** Missing if the turn was stopped, or a call waits. */
  output?: Output;
}

export interface Prepared {
  /** Goes before the question, in the requests of this attempt only. */
  context?: string | null;
  /** They are stored on the reply. */
  sources?: readonly Source[];
  request?: RequestOptions;
}

/** Runs before each attempt. A throw fails the send. */
export type Prepare = (attempt: {
  messages: StoredMessage[];
  signal: AbortSignal;
}) => Prepared | null | undefined | PromiseLike<Prepared | null | undefined>;
