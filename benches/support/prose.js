// Seeded, made-up text whose words are as unevenly used as a language's (Zipf's law).

const WORDS = 50_000;
const ONSETS = 'b c d f g h k l m n p r s t v w st tr ch pl'.split(' ');
const RHYMES = 'a e i o u an er in on es ar'.split(' ');

export function newProse(seed) {
  const random = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  const between = (least, most) => least + Math.floor(random() * (most - least + 1));
  const pick = (list) => list[between(0, list.length - 1)];

  const unique = new Set();
  while (unique.size < WORDS) {
    // Common words are short.
    const syllables = unique.size < 100 ? 1 : between(2, unique.size < 3000 ? 3 : 4);
    unique.add(Array.from({ length: syllables }, () => pick(ONSETS) + pick(RHYMES)).join(''));
  }
  const words = [...unique];

  function text(count) {
    const chosen = Array.from(
      { length: count },
      () => words[Math.floor(WORDS ** random()) - 1] + (random() < 0.1 ? '.' : ''),
    );
    return chosen.join(' ');
  }
  return { words, between, text };
}
