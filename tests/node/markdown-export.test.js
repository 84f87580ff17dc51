// The Markdown export, rendered by two renderers, reads as the chat does.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RENDERERS, exported, textOf } from './support/markdown.js';
import { seeded, seeds } from './support/random.js';

const OUR_TAGS = /^\/?(h[1-6]|p|br|hr|pre|code|em|strong|del|a|ul|ol|li|blockquote|table|thead|tbody|tr|th|td|input)\b/;

const PIECES = [
  ...[
    '__init__',
    'List<String>',
    '<script>',
    '</script>',
    '<!--',
    '<pre>',
    '<textarea>',
    '<?php',
    '<![CDATA[',
    '<img src=x>',
    '<br>',
    '<https://a.example>',
  ],
  ...[
    '```',
    '````js',
    '~~~',
    '`',
    '``',
    '*',
    '**',
    '_',
    '~~',
    '\\',
    '&amp;',
    '&#60;',
    '$a*b$',
    '$',
    '$$',
    '\\(',
    '\\)',
    '\\[',
    '\\]',
    '[b](',
    '|',
    '| - |',
    '![',
    '[a]',
    '](x)',
    '[a]: x',
    '[^1]',
  ],
  ...[
    '# ',
    '## User',
    '> ',
    '- ',
    '+ ',
    '1. ',
    '2) ',
    '---',
    '===',
    'https://a.example/x_y_z',
    'www.a.example/*',
    'a_b@c.example',
  ],
  ...['\n', '\n', '\n', '\n\n', '\r\n', ' ', ' ', '    ', '\t', '\u00a0', 'word', 'שלום', '😀'],
];

/** Spaces at the end of a line and the number of blank lines cannot be seen. */
const visible = (text) =>
  text
    .split(/\r?\n/)
    .map((line) => line.trimEnd())
    .filter(Boolean);

test("every turn is present and every user's text intact, whatever was said", async () => {
  for (const seed of seeds(150)) {
    const random = seeded(seed);
    const hostile = () => random.upTo(12, () => random.pick(PIECES)).join('');
    const messages = Array.from({ length: 10 }, (_, at) => ({
      role: at % 2 ? 'assistant' : 'user',
      content: `${hostile()}z${hostile()}`,
    }));
    const markdown = await exported(messages, hostile());
    for (const [renderer, render] of Object.entries(RENDERERS)) {
      const html = render(markdown);
      const where = `seed ${seed} in ${renderer}`;
      for (const tag of html.split('<').slice(1)) assert.match(tag, OUR_TAGS, where);
      const turns = html
        .split('<h2>')
        .slice(1)
        .map((turn) => turn.split('</h2>\n'));
      assert.deepEqual(
        turns.map(([heading]) => heading.split(',')[0].toLowerCase()),
        messages.map(({ role }) => role),
        where,
      );
      for (let at = 0; at < messages.length; at += 2)
        assert.deepEqual(visible(textOf(turns[at][1])), visible(messages[at].content), where);
    }
  }
});

test('a reply keeps its Markdown, and times, models and code in calls are readable', async () => {
  const call = { id: 'c', function: { name: 'run', arguments: JSON.stringify({ lang: 'py', code: 'a = 1\nb = 2' }) } };
  const reply = '# Plan\n\nUse **List<String>**, or `Vec<u8>`.\n\n1. Run\n   ```sh\n   a < b\n   ```\n\n```js\ncut';
  const markdown = await exported(
    [
      { role: 'user', content: 'Is __init__ run? Yes.', createdAt: '2025-03-01T11:01:30+01:00' },
      { role: 'assistant', model: 'gpt-4o', content: reply, tool_calls: [call] },
    ],
    'Types',
  );
  const expected = [
    '# Types',
    '## User, 1 March 2025, 10:01 UTC',
    'Is \\_\\_init\\_\\_ run? Yes.',
    '## Assistant (gpt-4o), 1 March 2025, 10:01 UTC',
    '### Plan\n\nUse **List&lt;String>**, or `Vec<u8>`.\n\n1. Run\n   ```sh\n   a < b\n   ```\n\n```js\ncut\n```',
    '*Calls run:*\n\n```json\n{"lang":"py"}\n```\n\ncode:\n\n```\na = 1\nb = 2\n```\n\n',
  ];
  assert.equal(markdown, expected.join('\n\n'));
});

test("each reply's link definitions are its own", async () => {
  const replies = [
    'See [one][1], [1][] and [1].\n\n[1]: https://a.test/',
    'See [two][1].\n\n[1]: <https://b.test/>\n[2]: https://c.test/',
    'No [1] or [2].',
  ];
  const markdown = await exported(
    replies.flatMap((content) => [
      { role: 'user', content: 'Where?' },
      { role: 'assistant', content },
    ]),
    'Links',
  );
  const links = [...RENDERERS.CommonMark(markdown).matchAll(/<a href="(.*?)">(.*?)</g)].map(
    ([, url, text]) => `${text} ${url}`,
  );
  assert.deepEqual(links, ['one https://a.test/', '1 https://a.test/', '1 https://a.test/', 'two https://b.test/']);
  assert.match(RENDERERS.CommonMark(markdown), />1<\/a> and [^]*\[2\]: https:\/\/c.test[^]*No \[1\] or \[2\]/);
});
