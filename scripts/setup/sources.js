import { Failure, report } from '../report.js';

/**
 * Tries each way of getting something, in order. If all fail, says why each did and what to do.
 * @template T
 * @param {string} wanted
 * @param {Record<string, () => Promise<T>>} sources
 * @param {string} advice
 * @returns {Promise<T>}
 */
export async function fromFirstSource(wanted, sources, advice) {
  const reasons = [];
  for (const [source, get] of Object.entries(sources)) {
    try {
      return await get();
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      report(`No ${wanted} from ${source}: ${error.message}`);
      reasons.push(`  ${source}: ${error.message}`);
    }
  }
  throw new Failure([`Could not get ${wanted}.`, ...reasons, advice].join('\n'));
}
