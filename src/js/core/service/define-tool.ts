import type { PartialToolResult, ToolContext, ToolSettings } from '../../types/tools.js';
import { type Schema, schemaOf } from './schema.js';
import { Tool } from './tool.js';
import { resultOf } from './tool-result.js';

const ANY_ARGUMENTS = { type: 'object', properties: {} };

/** Reports each value but the last. What the generator returns counts as its last. */
async function lastOf(generator: AsyncIterator<unknown>, { progress, signal }: ToolContext): Promise<unknown> {
  let last;
  for (let step = await generator.next(); ; step = await generator.next()) {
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
    this.isAnsweredByApp = !settings.execute;
  }

  override async validate(args: unknown): Promise<Args> {
    const checked = await this.#schema.check(args);
    if (checked.problems !== undefined) throw new Error(`invalid arguments. ${checked.problems}`);
    return checked.value as Args;
  }

  override async needsApproval(args: Record<string, unknown>): Promise<boolean> {
    const { needsApproval } = this.#settings;
    return typeof needsApproval === 'function' ? needsApproval(await this.validate(args)) : !!needsApproval;
  }

  protected async onExecute(args: Record<string, unknown>, context: ToolContext): Promise<PartialToolResult> {
    if (!this.#settings.execute) throw new Error(`the tool ${this.name} is answered by the app`);
    const output = await this.#settings.execute(await this.validate(args), context);
    const generator = Object(output) as Partial<AsyncGenerator>;
    return resultOf(
      generator.next && generator[Symbol.asyncIterator] ? await lastOf(generator as AsyncGenerator, context) : output,
    );
  }
}

/** A tool whose `execute` gets only arguments that passed its schema. */
export function defineTool<Args = Record<string, unknown>>(settings: ToolSettings<Args>): Tool {
  const { name, parameters = ANY_ARGUMENTS, jsonSchema } = settings;
  const known = ['name', 'description', 'parameters', 'jsonSchema', 'execute', 'needsApproval', 'idempotent'];
  // A mistyped needsApproval must not pass for "no approval needed".
  const unknown = Object.keys(settings).find((key) => !known.includes(key));
  if (unknown) throw new TypeError(`a tool has no setting "${unknown}"`);
  if (typeof name !== 'string' || !/^[\w-]{1,64}$/.test(name)) {
    throw new TypeError("a tool's name must be 1 to 64 letters, digits, underscores or hyphens");
  }
  if ('execute' in settings && typeof settings.execute !== 'function')
    throw new TypeError(`the execute of the tool ${name} must be a function, or left out`);
  return new DefinedTool(settings, schemaOf(parameters, `Give the tool ${name} a jsonSchema too`, jsonSchema));
}
