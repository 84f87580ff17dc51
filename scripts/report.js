/** A failure whose message tells the user all there is to know, so it is shown without a stack. */
export class Failure extends Error {}

/**
 * Tells the user what is going on. It uses stderr, because `npm pack --json` shares our stdout.
 * @param {string} message
 */
export function report(message) {
  process.stderr.write(`[chatkeep] ${message}\n`);
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Ends a script that cannot go on.
 * @param {unknown} error
 * @returns {never}
 */
export function exitWith(error) {
  if (error instanceof Failure) report(error.message);
  else console.error(error);
  process.exit(1);
}
