export const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

export const rounded = (number) => Number(number.toPrecision(3));

/** The median of each field of the samples. */
export const medians = (samples) =>
  Object.fromEntries(
    Object.keys(samples[0]).map((key) => [key, rounded(median(samples.map((sample) => sample[key])))]),
  );

/** Whoever has used this much time sits out the remaining rounds. */
const BUDGET_MS = 30_000;

/**
 * Runs each of `runs` in turn, round after round, and gives its medians. The first round is a warm-up, and
 * counts only for one that is too slow for a second.
 */
export async function interleaved(runs, rounds) {
  const entries = Object.entries(runs).map(([name, run]) => ({ name, run, samples: [], spent: 0 }));
  for (let round = 0; round <= rounds; round++) {
    for (const entry of entries.filter(({ spent }) => spent < BUDGET_MS)) {
      const start = performance.now();
      entry.samples.push(await entry.run());
      entry.spent += performance.now() - start;
    }
  }
  const figures = (samples) => ({ ...medians(samples), runs: samples.length });
  return Object.fromEntries(
    entries.map(({ name, samples }) => [name, figures(samples.length > 1 ? samples.slice(1) : samples)]),
  );
}
