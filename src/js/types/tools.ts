import type { ResultStatus } from '../core/service/enums.js';

export interface PartialToolResult {
  result: string;
  status: ResultStatus;
  /** Another result for the same call. */
  next?: PartialToolResult;
  error?: unknown;
  /** JSON for the UI. The model gets only `result` and `attachments`. */
  data?: unknown;
  attachments?: readonly Blob[];
}

export interface ToolResult extends PartialToolResult {
  tool: string;
}

/** What tool hooks and `needsApproval` are told of a call. */
export interface ToolCallInfo {
  callId: string;
}

export interface ToolContext extends ToolCallInfo {
  /** Fires when the send is interrupted, or the tool's `timeout` has passed. */
  signal: AbortSignal;
  /** The name of the chat that makes the call, if that chat is stored. */
  chatFileName?: string;
  /** @internal The stored `data`, if a transient tool is run again for the same call. */
  earlier?: unknown;
  /** Shows this JSON value in the snapshot's `progress`, until the tool ends. */
  progress(value: unknown): void;
}

export interface ToolOutput {
  /** For the UI. */
  data?: unknown;
  /** For the model. By default `data`, as JSON. */
  text?: string;
  /** For the model too: images, PDFs and text files. */
  attachments?: readonly Blob[];
}

interface SchemaIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type Validation<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly SchemaIssue[] };

/** The part of Standard Schema and Standard JSON Schema that is used. */
export interface StandardSchema<Output = unknown> {
  readonly '~standard': {
    readonly validate: (value: unknown) => Validation<Output> | Promise<Validation<Output>>;
    readonly jsonSchema?: {
      readonly input: (options: { readonly target: 'draft-2020-12' }) => Record<string, unknown>;
    };
  };
}

/** The record is for a literal, and `object` for a class or an interface. */
export type PlainSchema = (Readonly<Record<string, unknown>> | object) & { '~standard'?: never };

export interface ToolSettings<Args> {
  name: string;
  description?: string;
  /** A Standard Schema, which also gives `execute` its types; a JSON Schema; or a `ToolParameters`. */
  parameters?: StandardSchema<Args> | PlainSchema;
  /** What the model is told of a Standard Schema, for one that cannot describe itself. */
  jsonSchema?: object;
  /**
   * Returns text, any JSON value or a `toolResult`. An async generator's yields are progress, and its last value is
   * the result. What it throws goes to the model as an error. It may call back into the service.
   *
   * Without it, a call waits for `respond`.
   */
  execute?(args: Args, context: ToolContext): unknown;
  needsApproval?: boolean | ((args: Args, call: ToolCallInfo) => boolean | PromiseLike<boolean>);
  /** Whether it may be run again if a crash hid its outcome. */
  idempotent?: boolean;
  /** How many milliseconds a call may take. Then its signal fires, and its outcome is `unknown`. */
  timeout?: number;
}
