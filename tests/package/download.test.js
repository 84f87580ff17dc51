import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { it } from 'node:test';
import { brotlied, filesOfApps, gzipped, total } from '../../benches/download/size.js';
import { inProject } from '../../scripts/paths.js';
import { sampleOf } from '../support/wasm-sample.js';

/**
 * The budgets are just above today's sizes, so that growth is a decision. Lower them when the sizes fall.
 * Those of `chatkeep/slim` are in Brotli, since its wasm is a plain file that the server compresses.
 */
const BUDGETS = {
  readme: [575_000, gzipped],
  listing: [577_000, gzipped],
  session: [553_000, brotlied],
  service: [567_000, brotlied],
};

/** By feature, some text that only its code has. */
const SIGNS = {
  engine: sampleOf('engine'),
  search: sampleOf('search'),
  transfer: sampleOf('transfer'),
  sealing: sampleOf('sealing'),
  sync: sampleOf('sync'),
  zip: 'zip64',
  s3: 'AWS4-HMAC',
  react: 'useSyncExternalStore',
  schemas: 'unevaluatedProperties',
};

const EXPECTED = {
  readme: ['engine', 'schemas'],
  listing: ['engine', 'schemas'],
  session: [],
  service: ['schemas'],
};

for (const [name, files] of Object.entries(await filesOfApps())) {
  const [budget, compress] = BUDGETS[name];
  it(`the app "${name}" downloads at most ${budget} bytes, ${compress.name}`, () => {
    const size = total(files, compress);
    assert.ok(size <= budget, `it is ${size}`);
  });

  it(`the script of the app "${name}" has no feature that it does not use`, () => {
    const script = Buffer.from(files[0]);
    assert.deepEqual(
      Object.keys(SIGNS).filter((feature) => script.includes(SIGNS[feature])),
      EXPECTED[name],
    );
  });
}

it('each sign is in the package', () => {
  const scripts = readdirSync(inProject('dist'))
    .filter((name) => name.endsWith('.js'))
    .map((name) => readFileSync(inProject('dist', name), 'utf8'));
  assert.deepEqual(
    Object.keys(SIGNS).filter((feature) => !scripts.some((script) => script.includes(SIGNS[feature]))),
    [],
  );
});
