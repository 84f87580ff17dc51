import { Validator } from '@cfworker/json-schema';
import type { PartialToolResult, StandardSchema, ToolContext, ToolSettings } from '../../types/tools.js';
import { Tool } from './tool.js';
import { ToolParameters } from '../../compat/tool-parameters.js';

type Checked = { value: unknown; problems?: undefined } | { problems: string[] };

interface Schema {
  toJSON(): object;
  check(args: unknown): Checked | Promise<Checked>;
}

const ANY_ARGUMENTS = { type: 'object', properties: {} };

const problem = (path: string, message: string): string => `${path || 'the arguments'}: ${message}`;

function fromJSONSchema(schema: object): Schema {
  // A copy, since the validator writes to it.
  const json = JSON.stringify(schema);
  const validator = new Validator(JSON.parse(json), '2020-12', false);
  return {
    toJSON: () => JSON.parse(json),
    check(value) {
      const { valid, errors } = validator.validate(value);
      // The rest only say that something below them is wrong.
      const causes = errors.filter(({ keyword }) => !['properties', 'items', '$ref', 'false'].includes(keyword));
      const named = (causes.length > 0 ? causes : errors).map(({ instanceLocation, error }) =>
        problem(decodeURI(instanceLocation).slice(2).replaceAll('/', '.'), error),
      );
      return valid ? { value } : { problems: named };
    },
  };
}

/** Not every Standard Schema can describe itself: Zod's can from 4.2 on. */
function describe({ '~standard': standard }: StandardSchema, name: string): object {
  if (standard.jsonSchema) return standard.jsonSchema.input({ target: 'draft-07' });
  console.warn(`chatkeep: the model is not told the parameters of ${name}, whose schema cannot describe itself. Pass jsonSchema too`);
  return ANY_ARGUMENTS;
}

function fromStandardSchema({ '~standard': standard }: StandardSchema, described: object): Schema {
  const json: Record<string, unknown> = { ...described };
  // Some providers refuse it.
  delete json.$schema;
  return {
    toJSON: () => json,
    async check(args) {
      const result = await standard.validate(args);
      if (!result.issues) return { value: result.value };
      const key = (step: PropertyKey | { key: PropertyKey }): string => String(typeof step === 'object' ? step.key : step);
      return { problems: result.issues.map(({ path = [], message }) => problem(path.map(key).join('.'), message)) };
    },
  };
}

class DefinedTool<Args> extends Tool {
  readonly #settings: ToolSettings<Args>;
  readonly #schema: Schema;

  constructor(settings: ToolSettings<Args>, schema: Schema) {
    super(settings.name, settings.description ?? '', schema);
    this.#settings = settings;
    this.#schema = schema;
    this.idempotent = settings.idempotent === true;
  }

  /** Nobody is asked to approve arguments that will be refused. */
  override async needsApproval(args: Record<string, unknown>): Promise<boolean> {
    const { needsApproval } = this.#settings;
    if (!needsApproval) return false;
    const checked = await this.#validated(args);
    return typeof needsApproval === 'function' ? needsApproval(checked) : true;
  }

  protected async onExecute(args: Record<string, unknown>, context: ToolContext): Promise<PartialToolResult> {
    const output = await this.#settings.execute(await this.#validated(args), context);
    const result = typeof output === 'string' ? output : JSON.stringify(output);
    if (result === undefined) throw new Error('the tool ran but returned no result');
    return { result, status: 'success' };
  }

  async #validated(args: unknown): Promise<Args> {
    const checked = await this.#schema.check(args);
    if (checked.problems) throw new Error(`invalid arguments. ${checked.problems.slice(0, 10).join('; ')}`);
    return checked.value as Args;
  }
}

/** A tool whose `execute` gets only arguments that passed its schema. */
export function defineTool<Args = Record<string, unknown>>(settings: ToolSettings<Args>): Tool {
  const { name, parameters = ANY_ARGUMENTS, jsonSchema, execute } = settings;
  const known = ['name', 'description', 'parameters', 'jsonSchema', 'execute', 'needsApproval', 'idempotent'];
  // A mistyped needsApproval must not pass for "no approval needed".
  const unknown = Object.keys(settings).find((key) => !known.includes(key));
  if (unknown) throw new TypeError(`a tool has no setting "${unknown}"`);
  if (typeof name !== 'string' || !/^[\w-]{1,64}$/.test(name)) {
    throw new TypeError("a tool's name must be 1 to 64 letters, digits, underscores or hyphens");
  }
  if (typeof execute !== 'function') throw new TypeError(`the tool ${name} needs an execute function`);
  const schema =
    '~standard' in parameters
      ? fromStandardSchema(parameters as StandardSchema, jsonSchema ?? describe(parameters as StandardSchema, name))
      : fromJSONSchema(parameters instanceof ToolParameters ? parameters.toJSON() : parameters);
  return new DefinedTool(settings, schema);
}
