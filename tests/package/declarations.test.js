import assert from 'node:assert/strict';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { it } from 'node:test';
import { inspectDeclarations } from '../../scripts/build/declarations.js';
import { newScratchDirectory } from './install.js';

it("the build's check of published types finds `any` and imports that a consumer cannot resolve", async (test) => {
  const directory = await newScratchDirectory();
  test.after(() => rm(directory, { recursive: true }));
  const files = {
    'index.d.ts': "export * from './loose.js';\nexport { Inner } from '#wasm';",
    'loose.d.ts': '/** Takes any text. */\nexport declare function read(text: string): Promise<any>;',
    'unused.d.ts': 'export declare const hidden: any;',
  };
  for (const [name, text] of Object.entries(files)) await writeFile(join(directory, name), text);

  const { faults } = inspectDeclarations(directory, ['index']);

  assert.equal(faults.length, 2, faults.join('\n'));
  assert.match(faults[0], /^index\.d\.ts:2: .*#wasm/);
  assert.match(faults[1], /^loose\.d\.ts:2: .*any/);
});
