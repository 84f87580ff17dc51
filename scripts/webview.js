import { outputOf, run } from './command.js';
import { inProject } from './paths.js';
import { Failure } from './report.js';
import { tryApt } from './setup/apt.js';
import { toolchainEnv } from './setup/toolchain.js';

export const webViewExample = inProject('examples/webview');

async function installHeaders() {
  const arePresent = () => outputOf('pkg-config', ['--modversion', 'webkit2gtk-4.1']);
  await tryApt('libwebkit2gtk-4.1-dev', arePresent);
  if (!arePresent())
    throw new Failure(
      "The WebView example needs WebKitGTK's headers (on Debian: apt-get install libwebkit2gtk-4.1-dev).",
    );
}

/**
 * Runs cargo on the WebView example.
 * @param {string} command
 * @param {string[]} args
 */
export async function cargoOnWebView(command, ...args) {
  if (process.platform === 'linux') await installHeaders();
  const env = await toolchainEnv({ linters: command === 'clippy' });
  await run('cargo', [command, '--locked', '--target-dir', inProject('target/webview'), ...args], {
    cwd: webViewExample,
    env,
    stdio: 'inherit',
  });
}

/** Resolves the program's path. */
export async function buildWebViewExample() {
  await cargoOnWebView('build');
  return inProject('target/webview/debug/chatkeep-webview');
}
