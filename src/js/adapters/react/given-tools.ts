import { type Tool, ToolPackage } from '../../core/service/tool.js';
import type { ToolSuite } from '../../core/service/tool-suite.js';

type Tools = readonly (Tool | ToolPackage)[];

const namesOf = (given: Tool | ToolPackage): string[] =>
  (given instanceof ToolPackage ? given.tools() : [given]).map(({ name }) => name);

/** Gives a function that replaces the components' tools, and leaves those that the app added itself. */
export function toolSetter(suite: ToolSuite): (lists: Tools[]) => void {
  let given: Tools = [];
  return (lists) => {
    const own = suite.added().filter((tool) => !given.includes(tool));
    suite.clear(true);
    given = lists.flat().filter((tool) => !own.includes(tool));
    // The first list with a name has it. Twice in one list is still refused.
    for (const list of [...lists, own])
      list.filter((tool) => !namesOf(tool).some((name) => suite.get(name))).forEach((tool) => suite.add(tool));
  };
}
