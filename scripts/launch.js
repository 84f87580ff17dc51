import { constants } from 'node:os';
import { exitWith } from './report.js';
import { installPackages } from './setup/packages.js';

/**
 * Runs scripts/commands/<name>.js. It is loaded late, since its imports may not be installed yet.
 * @param {string} name
 * @param {string[]} args
 */
export async function launch(name, args) {
  // A signal's default action skips the `exit` listeners that end children and release locks.
  for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP'])) {
    process.on(signal, () => process.exit(128 + constants.signals[signal]));
  }
  try {
    await installPackages();
    const { main } = await import(`./commands/${name}.js`);
    await main(args);
  } catch (error) {
    exitWith(error);
  }
}
