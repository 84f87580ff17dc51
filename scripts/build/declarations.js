import { readdirSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import ts from 'typescript';
import { run } from '../command.js';
import { inProject } from '../paths.js';
import { Failure } from '../report.js';

/**
 * @param {ts.Node} node
 * @returns {ts.Node[]}
 */
function usesOfAny(node) {
  return node.kind === ts.SyntaxKind.AnyKeyword ? [node] : node.getChildren().flatMap(usesOfAny);
}

/**
 * Loads declarations as a strict consumer would, with none of the project's own settings.
 * @param {string} directory
 * @param {string[]} entries File names without `.d.ts`.
 * @returns {{ reached: string[], faults: string[] }} The files that the entries need, and what is wrong in them.
 */
export function inspectDeclarations(directory, entries) {
  const program = ts.createProgram(
    entries.map((name) => join(directory, `${name}.d.ts`)),
    {
      strict: true,
      target: ts.ScriptTarget.ES2022,
      module: ts.ModuleKind.NodeNext,
      types: [],
      skipDefaultLibCheck: true,
    },
  );
  /** @type {(file: ts.SourceFile, position: number) => string} */
  const place = (file, position) =>
    `${relative(directory, file.fileName)}:${file.getLineAndCharacterOfPosition(position).line + 1}`;

  // A peer's own declarations are not ours to judge.
  const files = program.getSourceFiles().filter((file) => !relative(directory, file.fileName).startsWith('..'));
  const errors = files.flatMap((file) =>
    ts.getPreEmitDiagnostics(program, file).map(({ start = 0, messageText }) => {
      return `${place(file, start)}: ${ts.flattenDiagnosticMessageText(messageText, ' ')}`;
    }),
  );
  const anys = files.flatMap((file) => usesOfAny(file).map((node) => `${place(file, node.getStart())}: uses \`any\``));
  return { reached: files.map((file) => file.fileName), faults: [...errors, ...anys] };
}

/**
 * Writes the declarations that the entries need, and rejects unless they stand alone and are exact.
 * @param {string} directory
 * @param {string[]} entries
 */
export async function emitDeclarations(directory, entries) {
  const emit = ['--noEmit', 'false', '--declaration', '--emitDeclarationOnly', '--rootDir', 'src/js'];
  await run(inProject('node_modules/.bin/tsc'), [...emit, '--outDir', directory]);

  const { reached, faults } = inspectDeclarations(directory, entries);
  if (faults.length > 0) throw new Failure(['The published types are not sound:', ...faults].join('\n  '));

  for (const name of readdirSync(directory, { recursive: true, encoding: 'utf8' })) {
    const path = join(directory, name);
    if (name.endsWith('.d.ts') && !reached.includes(path)) rmSync(path);
  }
}
