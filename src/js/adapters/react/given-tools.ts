import type { ToolSuiteInterface } from '../../core/service/interfaces.js';
import { type Tool, ToolPackage } from '../../core/service/tool.js';

type Tools = readonly (Tool | ToolPackage)[];

const namesOf = (given: Tool | ToolPackage): string[] => (given instanceof ToolPackage ? given.tools() : [given]).map(({ name }) => name);

/**
 * Gives a function that replaces the components' tools, and leaves those that the app added itself. A suite can
 * only be emptied whole and does not list its packages, so what the app adds is recorded.
 */
export function toolSetter(suite: ToolSuiteInterface): (lists: Tools[]) => void {
  const [add, clear] = [suite.add.bind(suite), suite.clear.bind(suite)];
  let added: Tools = [];
  suite.add = (tool) => {
    add(tool);
    added = [...added, tool];
  };
  suite.clear = (retainHooks) => {
    clear(retainHooks);
    added = [];
  };
  return (lists) => {
    clear(true);
    // The first list with a name has it. Twice in one list is still refused.
    for (const list of [...lists, added]) list.filter((tool) => !namesOf(tool).some((name) => suite.get(name))).forEach((tool) => add(tool));
  };
}
