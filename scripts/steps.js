import { Failure, report } from './report.js';

/** @typedef {{ name: string, run: () => Promise<void>, onlyByName?: boolean }} Step */

/**
 * Runs the chosen steps, or the usual ones if none is chosen. A failure does not hide the later steps' results.
 * @param {Step[]} steps
 * @param {string[]} chosen
 */
export async function runEvery(steps, chosen) {
  const names = steps.map(({ name }) => name);
  const unknown = chosen.find((name) => !names.includes(name));
  if (unknown !== undefined) throw new Failure(`There is no "${unknown}". Choose from: ${names.join(', ')}.`);

  const selected = steps.filter(({ name, onlyByName }) => (chosen.length === 0 ? !onlyByName : chosen.includes(name)));
  const failed = [];
  for (const { name, run } of selected) {
    report(`Running ${name}`);
    try {
      await run();
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      report(error.message);
      failed.push(name);
    }
  }
  if (failed.length > 0) throw new Failure(`Failed: ${failed.join(', ')}.`);
  report(`Passed: ${selected.map(({ name }) => name).join(', ')}.`);
}
