import type { ResultStatus } from '../core/service/enums.js';

export interface PartialToolResult {
  result: string;
  status: ResultStatus;
  /** Another result for the same call. */
  next?: PartialToolResult;
  error?: unknown;
}

export interface ToolResult extends PartialToolResult {
  tool: string;
}

export interface ToolContext {
  /** Fires when the send is interrupted. */
  signal: AbortSignal;
  callId: string;
}

interface SchemaIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type Validation<Output> = { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly SchemaIssue[] };

/** The part of Standard Schema and Standard JSON Schema that is used. */
export interface StandardSchema<Output = unknown> {
  readonly '~standard': {
    readonly validate: (value: unknown) => Validation<Output> | Promise<Validation<Output>>;
    readonly jsonSchema?: { readonly input: (options: { readonly target: 'draft-07' }) => Record<string, unknown> };
  };
}

/** The record is for a literal, and `object` for a class or an interface. */
type PlainSchema = (Readonly<Record<string, unknown>> | object) & { '~standard'?: never };

export interface ToolSettings<Args> {
  name: string;
  description?: string;
  /** A Standard Schema, which also gives `execute` its types; a JSON Schema; or a `ToolParameters`. */
  parameters?: StandardSchema<Args> | PlainSchema;
  /** What the model is told of a Standard Schema, for one that cannot describe itself. */
  jsonSchema?: object;
  /** Returns text or any JSON value. What it throws goes to the model as an error. It may call back into the service. */
  execute(args: Args, context: ToolContext): unknown;
  needsApproval?: boolean | ((args: Args) => boolean | PromiseLike<boolean>);
  /** Whether it may be run again if a crash hid its outcome. */
  idempotent?: boolean;
}
