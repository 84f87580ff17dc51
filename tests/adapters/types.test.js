import assert from 'node:assert/strict';
import { it } from 'node:test';
import ts from 'typescript';
import { inProject } from '../../scripts/paths.js';

it("schemas give `execute` its types, and the adapters take their peers' own", () => {
  const program = ts.createProgram([inProject('tests/adapters/support/typed.ts')], {
    target: ts.ScriptTarget.ES2022,
    module: ts.ModuleKind.NodeNext,
    strict: true,
    exactOptionalPropertyTypes: true,
    skipLibCheck: true,
    types: [],
  });
  assert.equal(ts.formatDiagnostics(ts.getPreEmitDiagnostics(program), ts.createCompilerHost({})), '');
});
