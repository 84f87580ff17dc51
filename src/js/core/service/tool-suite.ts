import type { ToolDefinition } from '../../types/provider.js';
import type { Callbacks } from './callbacks.js';
import { ToolHookBuilder } from './hook.js';
import type { ToolSuiteInterface } from './interfaces.js';
import { Prompt, PromptContainer, childrenOf } from '../../compat/prompt.js';
import type { Schema } from './schema.js';
import { Tool, ToolPackage } from './tool.js';

export class ToolSuite implements ToolSuiteInterface {
  readonly #tools = new Map<string, Tool>();
  #added: (Tool | ToolPackage)[] = [];

  constructor(
    private readonly root: PromptContainer,
    private readonly callbacks: Callbacks,
  ) {
    this.rebuildTutorials();
  }

  add(added: Tool | ToolPackage): void {
    const tools = added instanceof ToolPackage ? added.tools() : [added];
    tools.forEach((tool, at) => {
      if (!(tool instanceof Tool))
        throw new TypeError('only a Tool, such as defineTool gives, or a ToolPackage can be added');
      const isTaken = this.#tools.has(tool.name) || tools.findIndex(({ name }) => name === tool.name) < at;
      if (isTaken) throw new Error(`there is already a tool named "${tool.name}"`);
    });
    if (added instanceof ToolPackage) this.#addTutorial(added);
    this.#added.push(added);
    for (const tool of tools) this.#tools.set(tool.name, tool);
  }

  /** As they were added. */
  added(): readonly (Tool | ToolPackage)[] {
    return this.#added;
  }

  get(name: string): Tool | undefined {
    return this.#tools.get(name);
  }

  /** Resolves once every tool can describe its arguments. */
  load(): Promise<unknown> {
    return Promise.all(Array.from(this.#tools.values(), ({ parameters }) => (parameters as Schema).loading));
  }

  getTools(): ToolDefinition[] {
    return Array.from(this.#tools.values(), (tool) => tool.toOpenAI());
  }

  hook(): ToolHookBuilder {
    return new ToolHookBuilder(this.callbacks.adder('tool'));
  }

  clear(retainHooks = false): void {
    this.#tools.clear();
    this.#added = [];
    this.rebuildTutorials();
    if (!retainHooks) this.callbacks.remove('tool');
  }

  rebuildTutorials(): void {
    childrenOf(this.root.child('tutorials')).length = 0;
    for (const added of this.#added) if (added instanceof ToolPackage) this.#addTutorial(added);
  }

  #addTutorial(toolPackage: ToolPackage): void {
    const text = toolPackage.tutorial();
    if (text === null || text === undefined) return;
    const tutorial = new PromptContainer(`Tool Package ${toolPackage.tutorialName()}`);
    tutorial.add(
      new Prompt(
        'Applicability',
        toolPackage
          .tools()
          .map(({ name }) => name)
          .join(', '),
      ),
    );
    tutorial.add(new Prompt('Tutorial', text));
    this.root.child('tutorials').add(tutorial);
  }
}
