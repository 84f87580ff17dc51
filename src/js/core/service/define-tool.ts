import type { PartialToolResult, ToolCallInfo, ToolContext, ToolSettings } from '../../types/tools.js';
import { type Schema, schemaOf } from './schema.js';
import { Tool } from './tool.js';
import { CALLER, type CallerContext } from './tool-handle.js';
import { resultOf } from './tool-result.js';

const ANY_ARGUMENTS = { type: 'object', properties: {} };

/** The longest that a timer can wait. */
const MAX_TIMEOUT = 2 ** 31 - 1;

/** Runs the app's code, so that the service knows a call back into it for the tool's own. */
function asCallback<Result>(context: object & CallerContext, callback: () => Result): Result {
  return context[CALLER] ? context[CALLER].run(callback) : callback();
}

/** @internal */
export function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return Symbol.asyncIterator in Object(value);
}

/**
 * Reports each value but the last. What a generator returns counts as its last.
 * @internal
 */
export async function lastOf(values: AsyncIterable<unknown>, context: ToolContext): Promise<unknown> {
  const [generator, { progress, signal }] = [values[Symbol.asyncIterator](), context];
  let last;
  for (;;) {
    const step = await asCallback(context, () => generator.next());
    if (step.done) return step.value === undefined ? last : step.value;
    if (signal.aborted) {
      await generator.return?.();
      throw signal.reason;
    }
    progress((last = step.value));
  }
}

/** @internal */
export class DefinedTool<Args> extends Tool {
  readonly #settings: ToolSettings<Args>;
  readonly #schema: Schema;

  constructor(settings: ToolSettings<Args>, schema: Schema) {
    super(settings.name, settings.description ?? '', schema);
    this.#settings = settings;
    this.#schema = schema;
    this.idempotent = settings.idempotent === true;
    this.timeLimit = settings.timeout === Infinity ? undefined : settings.timeout;
    this.isAnsweredByApp = !settings.execute;
  }

  override async validate(args: unknown): Promise<Args> {
    const checked = await this.#schema.check(args);
    if (checked.problems !== undefined) throw new Error(`invalid arguments. ${checked.problems}`);
    return checked.value as Args;
  }

  override async needsApproval(args: Record<string, unknown>, call: ToolCallInfo): Promise<boolean> {
    const { needsApproval } = this.#settings;
    if (typeof needsApproval !== 'function') return !!needsApproval;
    const valid = await this.validate(args);
    return asCallback(call, () => needsApproval(valid, call));
  }

  protected async onExecute(args: Record<string, unknown>, context: ToolContext): Promise<PartialToolResult> {
    if (!this.#settings.execute) throw new Error(`the tool ${this.name} is answered by the app`);
    const valid = await this.validate(args);
    const output = await asCallback(context, () => this.#settings.execute?.(valid, context));
    const isGenerator = isAsyncIterable(output) && 'next' in output;
    return resultOf(isGenerator ? await lastOf(output, context) : output);
  }
}

/** @internal */
export function checkToolName(name: unknown): void {
  if (typeof name !== 'string' || !/^[\w-]{1,64}$/.test(name))
    throw new TypeError("a tool's name must be 1 to 64 letters, digits, underscores or hyphens");
}

/** A tool whose `execute` gets only arguments that passed its schema. */
export function defineTool<Args = Record<string, unknown>>(settings: ToolSettings<Args>): Tool {
  const { name, parameters = ANY_ARGUMENTS, jsonSchema, timeout = Infinity } = settings;
  const known = [
    'name',
    'description',
    'parameters',
    'jsonSchema',
    'execute',
    'needsApproval',
    'idempotent',
    'timeout',
  ];
  // A mistyped needsApproval must not pass for "no approval needed".
  const unknown = Object.keys(settings).find((key) => !known.includes(key));
  if (unknown) throw new TypeError(`a tool has no setting "${unknown}"`);
  checkToolName(name);
  if (typeof timeout !== 'number' || !(timeout > 0) || (timeout > MAX_TIMEOUT && timeout !== Infinity))
    throw new TypeError(`the timeout of the tool ${name} must be a number of milliseconds, from 1 to ${MAX_TIMEOUT}`);
  if ('execute' in settings && typeof settings.execute !== 'function')
    throw new TypeError(`the execute of the tool ${name} must be a function, or left out`);
  return new DefinedTool(settings, schemaOf(parameters, `Give the tool ${name} a jsonSchema too`, jsonSchema));
}
