/** Mulberry32. */
export function seeded(seed) {
  let state = Math.imul(seed, 0x9e3779b1);
  function next() {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }
  const below = (limit) => Math.floor(next() * limit);
  return {
    below,
    chance: (share) => next() < share,
    pick: (choices) => choices[below(choices.length)],
    some: (choices) => choices.filter(() => next() < 0.5),
    upTo: (most, make) => Array.from({ length: below(most + 1) }, (_, at) => make(at)),
  };
}

/** `SEEDS=5000` runs more of them. */
export const seeds = (count) => Array.from({ length: Number(process.env.SEEDS ?? count) }, (_, at) => at + 1);
