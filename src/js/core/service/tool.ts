import type { ToolDefinition } from '../../types/provider.js';
import type { PartialToolResult, ToolCallInfo, ToolContext, ToolResult } from '../../types/tools.js';

export abstract class Tool {
  /** Whether it may be run again if a crash hid its outcome. */
  idempotent = false;
  /** @internal The `timeout` of `defineTool`. A subclass may well use that name for something of its own. */
  declare timeLimit?: number;
  /** @internal */
  declare isAnsweredByApp?: boolean;
  /** @internal See `is_transient` in src/service/tools/mod.rs. */
  declare isTransient?: boolean;

  constructor(
    readonly name: string,
    readonly description: string,
    readonly parameters: { toJSON(): object },
  ) {}

  protected abstract onExecute(args: Record<string, unknown>, context: ToolContext): Promise<PartialToolResult>;

  /** @internal */
  validate?(args: unknown): Promise<unknown>;

  /** Whether this call must wait for `approve`. */
  needsApproval?(args: Record<string, unknown>, call: ToolCallInfo): boolean | PromiseLike<boolean>;

  /** One result for each link of the chain that `onExecute` gives. It never rejects. */
  async execute(args: Record<string, unknown>, context?: Partial<ToolContext>): Promise<ToolResult[]> {
    try {
      // A set, so that a chain which leads back into itself ends.
      const chain = new Set<PartialToolResult>();
      let link: PartialToolResult | undefined = await this.onExecute(args, {
        signal: new AbortController().signal,
        callId: '',
        progress() {},
        ...context,
      });
      for (; link && !chain.has(link); link = link.next) chain.add(link);
      return Array.from(chain, (result) => ({
        tool: this.name,
        ...(typeof result === 'object' ? result : { result: String(result), status: 'success' }),
      }));
    } catch (error) {
      const message = (error as Error | null)?.message ?? String(error);
      return [{ tool: this.name, result: `Error: ${message}`, status: 'error', error }];
    }
  }

  toOpenAI(): ToolDefinition {
    return {
      type: 'function',
      function: { name: this.name, description: this.description, parameters: this.parameters.toJSON() },
    };
  }

  protected validateRequiredParams(args: Record<string, unknown>, names: readonly string[]): void {
    const missing = names.filter((name) => args[name] === undefined || args[name] === null);
    if (missing.length > 0) throw new Error(`these parameters are required: ${missing.join(', ')}`);
  }
}

export class ToolPackage {
  readonly #tools: Tool[];

  constructor(tools: readonly Tool[] = []) {
    this.#tools = [...tools];
  }

  tools(): Tool[] {
    return [...this.#tools];
  }

  /** Text for the system prompt, on how to use these tools. */
  tutorial(): string | null {
    return null;
  }

  /** The name in the tutorial's heading. Override it if a minifier renames your class. */
  tutorialName(): string {
    return this.constructor.name;
  }

  protected add(tool: Tool): void {
    this.#tools.push(tool);
  }
}

/** Chains several results for one call. */
export class ResultBuilder {
  readonly #results: PartialToolResult[] = [];

  static from(results: readonly PartialToolResult[]): ResultBuilder {
    return results.reduce((builder, result) => builder.add(result), new ResultBuilder());
  }

  static async resolveAll(results: readonly PromiseLike<PartialToolResult>[]): Promise<PartialToolResult> {
    return ResultBuilder.from(await Promise.all(results)).build();
  }

  add(result: PartialToolResult): this {
    this.#results.push(result);
    return this;
  }

  /** Links the results by `next`, and gives the first. */
  build(): PartialToolResult {
    if (this.#results.length === 0) throw new Error('there are no results to build from');
    return this.#results.reduceRight((next, result) => Object.assign(result, { next }));
  }
}
