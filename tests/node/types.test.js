import assert from 'node:assert/strict';
import { it } from 'node:test';
import ts from 'typescript';
import { inProject } from '../../scripts/paths.js';

const IN_THEIR_STYLE = 'tests/package/consumer/llm-chat-style.ts';

/** With `chatkeep` standing for the package in `directory`. */
function errorsIn(files, directory) {
  const program = ts.createProgram(
    files.map((file) => inProject(file)),
    {
      target: ts.ScriptTarget.ES2022,
      module: ts.ModuleKind.NodeNext,
      strict: true,
      skipLibCheck: true,
      types: [],
      paths: { chatkeep: [inProject(directory, 'dist/index.d.ts')] },
    },
  );
  return ts.formatDiagnostics(ts.getPreEmitDiagnostics(program), ts.createCompilerHost({}));
}

it("a program that compiles against llm-chat's types compiles against ours, as do the openai client and Zod", () => {
  assert.equal(errorsIn([IN_THEIR_STYLE], 'node_modules/@johannes.latzel/llm-chat'), '');
  assert.equal(
    errorsIn([IN_THEIR_STYLE, 'tests/package/consumer/service.ts', 'tests/node/support/with-peers.ts'], '.'),
    '',
  );
});
