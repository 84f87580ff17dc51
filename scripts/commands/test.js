import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromiumArgs, findChromedriver, findChromium } from '../browser.js';
import { build } from '../build/build.js';
import { run } from '../command.js';
import { inProject } from '../paths.js';
import { Failure } from '../report.js';
import { toolchainEnv } from '../setup/toolchain.js';
import { runEvery } from '../steps.js';

async function testNatively() {
  await run('cargo', ['test', '--locked'], { env: await toolchainEnv(), stdio: 'inherit' });
}

async function testInWasm() {
  const capabilities = inProject('target/webdriver.json');
  mkdirSync(inProject('target'), { recursive: true });
  writeFileSync(
    capabilities,
    JSON.stringify({ 'goog:chromeOptions': { binary: await findChromium(), args: chromiumArgs } }),
  );
  const env = {
    // The runner's own limit, 20 seconds for all tests together, is too tight for a busy machine.
    WASM_BINDGEN_TEST_TIMEOUT: '300',
    // The runner reads the whole module before it starts, and debug information is most of that.
    CARGO_PROFILE_DEV_DEBUG: 'false',
    ...(await toolchainEnv()),
    WASM_BINDGEN_TEST_WEBDRIVER_JSON: capabilities,
  };
  const browser = ['--headless', '--chrome', '--chromedriver', await findChromedriver()];
  await run(
    'wasm-pack',
    [
      'test',
      ...browser,
      '--mode',
      'no-install',
      '--',
      '--no-default-features',
      '--features',
      'engine',
      '--test',
      'backends',
    ],
    { env, stdio: 'inherit' },
  );
}

/**
 * @param {string} suite
 * @param {NodeJS.ProcessEnv} [env]
 */
export async function testBuiltPackage(suite, env) {
  const directory = inProject('tests', suite);
  const files = readdirSync(directory).filter((name) => name.endsWith('.test.js'));
  if (files.length === 0) throw new Failure(`tests/${suite} holds no *.test.js file.`);
  await build();
  const args = ['--test', '--test-reporter=spec', ...files.map((name) => join(directory, name))];
  await run(process.execPath, args, { env, stdio: 'inherit' });
}

/** @param {string[]} chosen */
export async function main(chosen) {
  const scriptSuites = ['node', 'storage', 'sync', 'browser', 'torture', 'app', 'adapters', 'package', 'model'];
  /** @type {import('../steps.js').Step[]} */
  const suites = [
    { name: 'native', run: testNatively },
    { name: 'wasm', run: testInWasm },
    ...scriptSuites.map((name) => ({ name, run: () => testBuiltPackage(name) })),
    { name: 'upgrade', run: () => testBuiltPackage('upgrade'), onlyByName: true },
    { name: 'webview', run: () => testBuiltPackage('webview'), onlyByName: true },
  ];
  await runEvery(suites, chosen);
}
