import type { AnyMetadata, ChatUsage, SnapshotMessage, Source, StoredMessage } from './chat.js';
import type { RequestOptions } from './provider.js';
import type { PlainSchema, StandardSchema } from './tools.js';

/** What every way of asking takes. Without these, it repeats the options that its turn was sent with. */
export interface AskOptions<Output = unknown> {
  /** Laid over the turn's options, which are laid over the service's. An undefined value removes the turn's. */
  request?: RequestOptions;
  /** The reply is to be JSON that fits this Standard Schema or JSON Schema. Null removes the turn's schema. */
  output?: StandardSchema<Output> | PlainSchema | null;
  /** Stops this call alone, which then rejects. Its message stays. */
  signal?: AbortSignal | null;
}

export interface SendOptions<Metadata extends object = AnyMetadata, Output = unknown> extends AskOptions<Output> {
  /** With this or `attachments`, the user's message is added first, and starts a turn. */
  text?: string;
  attachments?: readonly Blob[];
  /** The metadata of the user's message. */
  metadata?: Partial<Metadata>;
  /** During a turn, the message waits for a turn of its own or, with `steer`, joins before that turn's next request. */
  whenBusy?: 'queue' | 'steer';
}

export interface EditOptions<Output = unknown> extends AskOptions<Output> {
  /** The files of the new message. By default it keeps those of the old one. */
  attachments?: readonly Blob[];
}

export interface ApproveOptions<Output = unknown> extends AskOptions<Output> {
  /** The arguments that the call runs with, in place of the model's. */
  args?: Record<string, unknown>;
}

export interface SendResult<Metadata extends object = AnyMetadata, Output = unknown> {
  /** The last reply that this call's turn stored, or null if there is none. */
  message: SnapshotMessage<Metadata> | null;
  /** The value of a structured reply. It is missing if the turn was stopped, or a call waits. */
  output?: Output;
  /** True if `stopWhen` ended the turn. A later `send()` goes on from there. */
  stopped?: true;
}

export interface Prepared {
  /** Goes before the question, in the requests of this attempt only. */
  context?: string | null | undefined;
  /** They are stored on the reply. */
  sources?: readonly Source[];
  request?: RequestOptions;
}

/** A function that is compared as a method is, so that a `ChatService<Metadata>` is still a `ChatService<object>`. */
type Callback<Argument, Result> = { call(argument: Argument): Result | PromiseLike<Result> }['call'];

/** Runs before each attempt. A throw fails the send. */
export type Prepare<Metadata extends object = AnyMetadata> = Callback<
  { messages: StoredMessage<Metadata>[]; signal: AbortSignal },
  Prepared | null | undefined
>;

/** A step is one request to the model, and the tools that its reply calls. */
export interface Step<Metadata extends object = AnyMetadata> {
  /** The step's number. It counts from 0 in each turn, and goes on counting after an approval or a reload. */
  step: number;
  /** The snapshot's messages. */
  messages: readonly SnapshotMessage<Metadata>[];
  /** What the turn's requests have cost so far. */
  usage: ChatUsage;
  /** The options that the turn was sent with. */
  request: RequestOptions;
  signal: AbortSignal;
}

/** What `prepareStep` may give. Each setting holds for that step alone. */
export interface StepSettings {
  /** The names of the tools on offer. A call to any other gets an error result, and does not run. */
  activeTools?: readonly string[] | undefined;
  /** Laid over the turn's options. */
  request?: RequestOptions | undefined;
  /** The system prompt that is sent in place of the service's. */
  systemPrompt?: string | undefined;
}

/** Runs before each step. A throw fails the send. */
export type PrepareStep<Metadata extends object = AnyMetadata> = Callback<
  Step<Metadata>,
  StepSettings | null | undefined
>;

/** Is asked after each step whose results the model has yet to see. True ends the turn. A throw fails the send. */
export type StopWhen<Metadata extends object = AnyMetadata> = Callback<Step<Metadata>, boolean>;
