// No word or sign of a reply is lost when the Markdown export is rendered.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ChatService, openAICompatible } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import { memory } from './support/front-ends.js';
import { RENDERERS, exported, textOf } from './support/markdown.js';
import { seeded, seeds } from './support/random.js';

const TEX = [
  'a_1 * b_2',
  'x<y',
  '\\frac{1}{2}',
  '\\{ z \\}',
  'p^*q^*',
  '|v|',
  '[u](w)',
  'k \\\\ l',
  'm>n',
  'c\\,d',
  'e&f',
];
const TEX_LINES = [...TEX, '=', '-', '+ g', '- h', '# i', '1. j', '---', '', '    o'];
const CODE = ['a < b', '$x$', 'f(*args, **more)', '\\(y\\)', 'p | q', '[^1]', '<br>'];
const WORDS = [
  'tide',
  'Kelp Bay,',
  'שלום',
  '$5 or $10',
  '2*3*4',
  'x**2 + y**2',
  '__init__',
  '1~2 or 3~4',
  'a<b',
  'List<T>',
  'R&D',
];

/** Each piece has its source, and what must be found of it in the rendered text, in that order. */
const same = (text) => [text, text];
const joined = (pieces, gap, shownGap = ' ') =>
  [0, 1].map((at) => pieces.map((piece) => piece[at]).join(at ? shownGap : gap));

function replyOf(random) {
  const some = (most, make) => [make(), ...random.upTo(most, make)];
  const wrapped = (text, [opening, closing]) => [opening + text + closing, text];
  const tex = () => some(2, () => random.pick(TEX)).join(' + ');
  const inline = () =>
    random.pick([
      () => same(random.pick(WORDS)),
      () =>
        wrapped(
          `y=${tex()}`,
          random.pick([
            ['$', '$'],
            ['\\(', '\\)'],
            ['$$', '$$'],
            ['\\[', '\\]'],
          ]),
        ),
      () => wrapped(random.pick(CODE), ['`', '`']),
      () => wrapped('bold', ['**', '**']),
      () => same('note[^1]'),
    ])();
  const line = () => joined([same('Say'), ...some(3, inline), same('now')], ' ');
  const row = (cells) =>
    joined(Array.from({ length: cells }, line), ' | ').map((text, at) => (at ? text : `| ${text} |`));
  const blocks = [
    // A line break must still be one.
    () => joined(some(3, line), '\n', '\n'),
    () =>
      wrapped(
        ['y', ...some(5, () => random.pick(TEX_LINES))].join('\n'),
        random.pick([
          ['$$\n', '\n$$'],
          ['\\[\n', '\n\\]'],
          ['So $$\n', '\n$$ holds'],
        ]),
      ),
    () => wrapped(some(3, () => random.pick(CODE)).join('\n'), ['```js\n', '\n```']),
    () => joined([row(2), ['| - | - |', ''], ...some(2, () => row(1 + random.below(4)))], '\n'),
    () =>
      same(`[^${1 + random.below(2)}]: ${random.pick(['Almanac', 'https://a.example/tides', 'The Almanac, page 9'])}`),
  ];
  const block = () => {
    const [source, shown] = random.pick(blocks)();
    const [first, rest] = random.pick([
      ['', ''],
      ['', ''],
      ['- ', '  '],
      ['> ', '> '],
      ['1. > ', '   > '],
    ]);
    return [first + source.replaceAll('\n', `\n${rest}`), shown];
  };
  return joined(some(4, block), '\n\nThen\n\n');
}

/** Gives the rest of `wanted` from its first word that `text` lacks. */
function missing(wanted, text) {
  const words = wanted.replaceAll('\n', ' ↵ ').split(/ +/);
  const signs = text.replaceAll('\\|', '|').replaceAll('\n', '↵');
  let from = 0;
  const at = words.findIndex((word, at) => {
    if (word === '↵' && (words[at - 1] === '↵' || !words[at + 1])) return false;
    const found = signs.indexOf(word, from);
    from = found + word.length;
    return found < 0;
  });
  return at < 0 ? '' : words.slice(at).join(' ');
}

const turnsOf = (replies) =>
  replies.flatMap((content) => [
    { role: 'user', content: 'Q' },
    { role: 'assistant', content },
  ]);

test('every word and sign of a reply is in the rendered export, and every turn is present', async () => {
  let asCode = 0;
  for (const seed of seeds(150)) {
    const random = seeded(seed);
    const replies = Array.from({ length: 4 }, () => replyOf(random));
    const markdown = await exported(turnsOf(replies.map(([source]) => source)), 'Sums');
    asCode += markdown.match(/UTC\n\n```+\n/g)?.length ?? 0;
    for (const [renderer, render] of Object.entries(RENDERERS)) {
      // Only a break that the renderer keeps counts as one.
      const html = render(markdown).replace(/<p>[^]*?<\/p>/g, (text) => text.replaceAll('\n', ' '));
      const turns = html.split('<h2>').slice(1);
      assert.equal(turns.length, 8, `seed ${seed} in ${renderer}`);
      for (const [at, [source, shown]] of replies.entries())
        assert.equal(
          missing(shown, textOf(turns[2 * at + 1])),
          '',
          `seed ${seed} in ${renderer}:\n${source}\n\n${turns[2 * at + 1]}`,
        );
    }
  }
  // A reply in a code block would pass the check without being readable.
  assert.equal(asCode, 0);
});

const bodyOf = async (reply) => (await exported(turnsOf([reply]), 'T')).split('UTC\n\n').at(-1).trimEnd();

test("maths is between GitHub's delimiters, and money is left alone", async () => {
  for (const [reply, body = reply] of [
    ['For $0<x<y$, \\(\\pi r^2\\) and the $n$th', 'For $`0<x<y`$, $`\\pi r^2`$ and the $`n`$th'],
    ['$$\na\n=\nb\n-\nc\n$$', '```math\na\n=\nb\n-\nc\n```'],
    ['1. So\n   \\[ x^2 \\]', '1. So\n   ```math\n   x^2\n   ```'],
    [
      '\\begin{align}\na &= 1 \\\\\nb &= 2\n\\end{align}',
      '```math\n\\begin{align}\na &= 1 \\\\\nb &= 2\n\\end{align}\n```',
    ],
    ['From $5 to $10, or $5, in US$ and $PATH/$HOME, `$x$`, $`y`$, \\[1\\] and https://a.example/$a$/b'],
    ['If $ \\{1\\} $ and $ n < 5 $', 'If $`\\{1\\}`$ and $`n < 5`$'],
    ['See https://a.example，$x<y$', 'See https://a.example， $`x<y`$'],
    ['\\begin{pmatrix} 1 \\\\ 2 \\end{pmatrix}', '```math\n\\begin{pmatrix} 1 \\\\ 2 \\end{pmatrix}\n```'],
    ['- Quay Cafe: fish, $$\n- Buoy Bar: soup, $$'],
    ['| Place | Price |\n| - | - |\n| A | $$ |\n| B 2 | $$ |'],
    ['| Revenue ($M) | Cost (M$) |\n| - | - |'],
    ['Price: $$\n\nRating: 4.5\n\nPrice: $$'],
    ["$$ - $$$ (moderate), and the cafe's is $$"],
    ['Use $HOME in bash, or the regex ^abc$ to match'],
    ['Budget: **$500** (all figures in **$**), 月费$20，以US$计价'],
    ['The *n*th of **GPT-4**o, and __MY_VAR__', 'The *n*th of **GPT-4**o, and \\_\\_MY_VAR__'],
    ['1 Quay Street\nKelp Bay', '1 Quay Street  \nKelp Bay'],
    ['| a | b |\n| - | - |\n| 1 | $|x|$ | 3 |', '| a | b |\n| - | - |\n| 1 | $`\\|x\\|`$ \\| 3 |'],
    ['Low[^1].\n\n[^1]: Almanac', 'Low\\[^1].\n\n\\[^1]: Almanac'],
  ])
    assert.equal(await bodyOf(reply), body);
});

test('a reply that was cut says so', async () => {
  for (const [reason, note] of [
    ['length', /Low at\n\n\*\(cut off at the token limit\)\*/],
    ['MAX_TOKENS', /Low at\n\n\*\(cut off\)\*/],
    ['stop', /Low at\n\n$/],
  ]) {
    const storage = memory();
    const chat = () => ({ choices: [{ message: { role: 'assistant', content: 'Low at' }, finish_reason: reason }] });
    await (await ChatService.create({ chat, storage, chatFileName: 'a.jsonl' })).send({ text: 'Tide?' });
    assert.match(await (await new ChatLibrary(storage).export({ format: 'markdown' })).text(), note);
  }
});

test('a reply that broke off says so, and keeps its thinking', async () => {
  const storage = memory();
  const chunks = [{ reasoning_content: 'Hm' }, { content: 'Low at' }].map(
    (delta) => `data: ${JSON.stringify({ choices: [{ delta }] })}\n\n`,
  );
  const fetch = async () => new Response(chunks.join(''), { headers: { 'content-type': 'text/event-stream' } });
  const ai = openAICompatible({ baseURL: 'http://model.invalid/v1', model: 'm', fetch });
  const service = await ChatService.create({ ai, storage, chatFileName: 'a.jsonl' });
  await assert.rejects(service.send({ text: 'Tide?' }), { code: 'AI_CHAT_STREAM_CUT' });
  const markdown = await (await new ChatLibrary(storage).export({ format: 'markdown' })).text();
  assert.match(markdown, /Hm\n[^]*Low at\n\n\*\(interrupted\)\*/);
});
