import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { it } from 'node:test';
import { filesOfApps, gzipped, total } from '../../benches/download/size.js';
import { inProject } from '../../scripts/paths.js';
import { sampleOf } from '../support/wasm-sample.js';

/** Just above today's sizes, so that growth is a decision. Lower them when the sizes fall. */
const BUDGETS = { readme: 370_000, listing: 497_000, session: 352_000, service: 367_000 };

/** By feature, some text that only its code has. */
const SIGNS = {
  engine: sampleOf('engine'),
  catalogue: sampleOf('catalogue'),
  library: sampleOf('library'),
  sealing: sampleOf('sealing'),
  sync: sampleOf('sync'),
  zip: 'zip64',
  s3: 'AWS4-HMAC',
  react: 'useSyncExternalStore',
  schemas: 'unevaluatedProperties',
};

const EXPECTED = {
  readme: ['engine', 'schemas'],
  listing: ['engine', 'catalogue', 'schemas'],
  session: [],
  service: ['schemas'],
};

for (const [name, files] of Object.entries(await filesOfApps())) {
  it(`the app "${name}" downloads at most ${BUDGETS[name]} bytes, gzipped`, () => {
    const size = total(files, gzipped);
    assert.ok(size <= BUDGETS[name], `it is ${size}`);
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
