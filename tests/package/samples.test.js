import assert from 'node:assert/strict';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { it } from 'node:test';
import ts from 'typescript';
import { inProject } from '../../scripts/paths.js';
import { CODE_BLOCK, PAGES, textOf } from './manual.js';

const CHECKED = ['js', 'jsx', 'ts', 'tsx'];
const NOT_PROGRAMS = ['', 'sh', 'json', 'jsonl', 'text'];

/** Each is padded so that its lines have the numbers that they have in the page. */
function samplesOf(page) {
  const text = textOf(page);
  return [...text.matchAll(CODE_BLOCK)].map(({ 1: language, 2: code, index }) => {
    const line = text.slice(0, index).split('\n').length;
    return { name: `${basename(page, '.md')}-${line}.${language}`, language, code: '\n'.repeat(line) + code };
  });
}

// Inside the package, so that `chatkeep` is found through its own `exports`.
const directory = inProject('target/samples');
const samples = PAGES.flatMap(samplesOf);

it('every code sample in the manual compiles against the published types', () => {
  assert.deepEqual(
    samples.filter(({ language }) => ![...CHECKED, ...NOT_PROGRAMS].includes(language)),
    [],
  );
  rmSync(directory, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true });
  const programs = samples.filter(({ language }) => CHECKED.includes(language));
  assert.ok(programs.length > 15);
  for (const { name, code } of programs) writeFileSync(join(directory, name), code);

  const program = ts.createProgram(
    [join(import.meta.dirname, 'sample-context.d.ts'), ...programs.map(({ name }) => join(directory, name))],
    {
      target: ts.ScriptTarget.ESNext,
      module: ts.ModuleKind.ESNext,
      moduleResolution: ts.ModuleResolutionKind.Bundler,
      moduleDetection: ts.ModuleDetectionKind.Force,
      jsx: ts.JsxEmit.ReactJSX,
      checkJs: true,
      // Most samples are plain JavaScript.
      strict: false,
      skipLibCheck: true,
      noEmit: true,
      types: ['node', 'vite/client'],
      paths: {
        zod: [inProject('node_modules/zod4/index.d.ts')],
        '@mlc-ai/web-llm': [inProject('tests/package/web-llm.js')],
      },
    },
  );
  assert.equal(ts.formatDiagnostics(ts.getPreEmitDiagnostics(program), ts.createCompilerHost({})), '');
});

it('every JSON sample parses', () => {
  for (const { name, language, code } of samples) {
    const texts = { json: [code], jsonl: code.trim().split('\n') }[language] ?? [];
    for (const text of texts) assert.doesNotThrow(() => JSON.parse(text), name);
  }
});
