import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { LIMIT, PNG, useApp } from './app.js';

const picture = { type: 'image_url', image_url: { url: `data:image/png;base64,${PNG.toString('base64')}` } };

/** Questions with a picture, and answers with reasoning. */
const longChat = (turns) =>
  Array.from({ length: turns }, (_, at) => [
    { role: 'user', content: [{ type: 'text', text: `Question ${at}` }, picture] },
    {
      role: 'assistant',
      reasoning_content: 'Hm',
      content: `Answer ${at}${at === 7 ? `${'\n\nFiller'.repeat(60)}\n\nThe heron` : ''}`,
    },
  ]).flat();

const topOf = async (locator) => (await locator.boundingBox()).y;

describe('reading in the app', LIMIT, () => {
  const startApp = useApp();

  it('typesets maths, and leaves prices and arithmetic alone', async (test) => {
    const app = await startApp(test);
    const plain = [
      '2*3*4 and 2**3**4',
      '5~10 or 20~30',
      '$5 or $10, $5-$10, and $7, or in US$',
      '$PATH/$HOME',
      '$\\unknown{x}$',
      'List<String> & AT&T',
    ];
    const maths = ['$a*b*c$', '\\(x_1 + y_1\\)', '$$\na\n- b\n=\nc\n$$', 'So \\[\n\\frac{1}{2}\n\\]', '$2x$'];
    await app.exchange('Go', [...plain, ...maths, '**Bold**, *slanted* and ~~struck~~ &amp; \\[1\\]'].join('\n\n'));
    await app.log
      .locator('math')
      .nth(maths.length - 1)
      .waitFor();
    const blocks = await app.log.locator('.markdown > *').allTextContents();
    assert.deepEqual(blocks.slice(0, plain.length), plain);
    assert.deepEqual(await app.log.locator('math').allTextContents(), ['a∗b∗c', 'x1+y1', 'a−b=c', '12', '2x']);
    assert.equal(blocks.at(-1), 'Bold, slanted and struck & [1]');
    assert.deepEqual(await app.log.locator('strong, em, del').allTextContents(), ['Bold', 'slanted', 'struck']);
  });

  it('loses no text to dollars, stars, bars, brackets or percent signs', async (test) => {
    const app = await startApp(test);
    const unchanged = [
      'Cheap ($), mid ($$), dear ($$$)',
      '$$ to $$$, or $$ and $$',
      'Dollars ($) or pesos ($), 5$-10$, $5 + tax, in US$',
      '$HOME$USER and ${a}/${b}',
      'a**b**c, x**n + y**n and width*height*depth',
      'handlers[0](event) in __init__.py',
      '[1]: https://example.com',
      'It is 5 $ + tax, or 6 $ in all',
      'Pay in $ if you want more + $ later',
    ];
    const cases = [
      ...unchanged.map((text) => [text, text]),
      ['**H**yper**T**ext, un**believ**able, **H**y**P**er', '<H>yper<T>ext, un<believ>able, <H>y<P>er'],
      ['**Note:**text 这是**“引用”**的', '<Note:>text 这是<“引用”>的'],
      ['$2 + ab$, the $n$th, 5 $\\mu$m, $50% + x$, $$ x $$', '{2+ab}, the {n}th, 5 {μ}m, {50%+x}, {x}'],
      ['$ x^2 $, 3$\\times$4 and $ a + b $', '{x2}, 3{×}4 and {a+b}'],
      ['$$a\n=\nb$$', '{a=b}'],
      ['So $$\na\n- b\n$$ holds', 'So {a−b} holds'],
      ['Since\nwe have \\[ a\n=\nb \\]', 'Sincewe have {a=b}'],
      ['- So $$a\n  - b$$', 'So {a−b}'],
      ['Use `$$`\n- or `$$`', 'Use $$or $$'],
      ['$ f(x) $ in step 1 $ x^2 $, \\(a\n+b\\) and \\[g(x)\\]', '{f(x)} in step 1 {x2}, {a+b} and {g(x)}'],
      ['\\begin{cases}a\n- b\\end{cases}', '{{a−b}'],
      [
        '**see $a**b$ here**, 这是**重点，**内容, 1)**Install** it',
        '<see {a∗∗b} here>, 这是<重点，>内容, 1)<Install> it',
      ],
      ['a[^1]\n\n[^1]: footnote', 'a[^1][^1]: footnote'],
      ['[used][1]\n\n[1]: https://example.com', 'used'],
      [
        '| $|a|$ | b |\n|-|-|\n| $|x|$ | `c|d` |\n| e | f | g |\n| $5 | 6$ |\n# After | all | this',
        '[{|a|}][b][{|x|}][c|d][e][f | g][$5][6$]After | all | this',
      ],
    ];
    await app.openChat(
      cases.flatMap(([content]) => [
        { role: 'user', content: 'Go' },
        { role: 'assistant', content },
      ]),
    );
    await app.page.locator('#scroller').press('Home');
    await app.log.getByText('Cheap').waitFor();
    await app.log.locator('td math').waitFor();
    const shown = await app.log.locator('.markdown').evaluateAll((replies) =>
      replies.map((reply) => {
        const copy = reply.cloneNode(true);
        for (const [selector, [open, close]] of [
          ['math', '{}'],
          ['strong', '<>'],
          ['th, td', '[]'],
        ]) {
          for (const element of copy.querySelectorAll(selector))
            element.replaceWith(open + element.textContent + close);
        }
        return copy.textContent;
      }),
    );
    assert.deepEqual(
      shown,
      cases.map(([, expected]) => expected),
    );
  });

  it('keeps the conversation and Send in view on a phone', async (test) => {
    const app = await startApp(test);
    const examples = app.page.getByRole('group', { name: 'Examples' });
    await app.asPhone();
    await examples.waitFor();
    await app.exchange('Sum', `So $${Array.from({ length: 30 }, (_, at) => `a_{${at}}`).join('+')}$ holds.`);
    await app.log.locator('math').waitFor();
    assert.equal(await examples.count(), 0);
    assert.equal(await app.page.locator('#scroller').evaluate((box) => box.scrollWidth - box.clientWidth), 0);
    await app.pick(
      'Attach files',
      Array.from({ length: 8 }, (_, at) => ({ name: `a rather long name for the notes ${at}.txt`, content: 'x' })),
    );
    await app.page.getByRole('list', { name: 'Attachments' }).getByRole('listitem').nth(7).waitFor();
    await app.box.fill('Line\n'.repeat(20));
    // The lower one is with the keyboard up.
    for (const height of [700, 380]) {
      await app.page.setViewportSize({ width: 375, height });
      const [send, conversation] = [
        await app.button('Send').boundingBox(),
        await app.page.locator('#scroller').boundingBox(),
      ];
      assert.ok(
        send.y + send.height <= height && conversation.height > height / 4,
        JSON.stringify({ send, conversation }),
      );
    }
  });

  it('lays out headings, tables, lists, code and right-to-left text', async (test) => {
    const app = await startApp(test);
    await app.exchange(
      'שלום',
      '# One\n\n## Two\n\n| a |\n|---|\n| x<br>y |\n\n1. Run\n   ```js\n   const a = "<b>";\n   ```\n\n- مرحبا\n- بك',
    );
    const style = (selector, property) =>
      app.log.locator(selector).evaluate((element, property) => getComputedStyle(element)[property], property);
    assert.ok(parseFloat(await style('h2', 'fontSize')) > parseFloat(await style('h3', 'fontSize')));
    assert.equal(await app.log.locator('td').innerText(), 'x\ny');
    assert.equal(await app.log.locator('li .hljs-string').textContent(), '"<b>"');
    assert.deepEqual(
      await Promise.all(['.user .content', 'ul', 'ol'].map((selector) => style(selector, 'direction'))),
      ['rtl', 'rtl', 'ltr'],
    );
  });

  for (const kind of ['Agent', 'Session']) {
    it(`keeps the elements of a reply while it streams and when it ends: ${kind}`, async (test) => {
      const app = await startApp(test);
      await app.page.getByRole('radio', { name: kind }).check();
      const reply = (await app.ask('Go')).think('Hm').say('- Run\n  ```\n  one');
      await app.log.getByText('Reasoning').click();
      const copy = await app.button('Copy code').elementHandle();
      reply.say(`\n  two\n  \`\`\`\n\n| ${'w'.repeat(300)} |\n|---|\n| a |`);
      const table = await app.log.locator('table').elementHandle();
      await table.evaluate((box) => (box.scrollLeft = 100));
      await app.finish(reply, '\n| b |');
      assert.deepEqual(
        [await copy.evaluate(({ isConnected }) => isConnected), await table.evaluate(({ scrollLeft }) => scrollLeft)],
        [true, 100],
      );
      // A session stores no reasoning.
      if (kind === 'Agent') assert.ok(await app.log.getByText('Hm').isVisible());
    });
  }

  it('scrolls up past every message, with reasoning and pictures, and jumps back', async (test) => {
    const app = await startApp(test);
    await app.openChat(longChat(80));
    await app.see('Answer 79');
    const { seen, jumps } = await app.page.locator('#scroller').evaluate(async (box) => {
      const [seen, STEP] = [new Set(), 400];
      const inView = () =>
        [...box.querySelectorAll('article')].filter(
          (row) => row.getBoundingClientRect().bottom > 0 && row.getBoundingClientRect().top < innerHeight,
        );
      const look = () => inView().forEach((row) => seen.add(row.querySelector('.content').textContent.slice(0, 12)));
      let jumps = 0;
      look();
      while (box.scrollTop > 0) {
        const row = inView().at(-1).querySelector('.content');
        const expected = row.getBoundingClientRect().top + Math.min(STEP, box.scrollTop);
        box.scrollTop -= STEP;
        for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
        if (Math.abs(row.getBoundingClientRect().top - expected) > 2) jumps++;
        look();
      }
      return { seen: seen.size, jumps };
    });
    assert.deepEqual({ seen, jumps }, { seen: 160, jumps: 0 });
    await app.button('Jump to the latest').click();
    await app.button('Jump to the latest').waitFor({ state: 'detached' });
    assert.ok((await topOf(app.log.getByText('Answer 79'))) < app.page.viewportSize().height);
  });

  for (const size of ['desktop', 'phone']) {
    it(`shows and marks a hit, again after Back: ${size}`, async (test) => {
      const app = await startApp(test);
      await app.openChat(longChat(80));
      if (size === 'phone') await app.asPhone();
      const showChats = () => size === 'phone' && app.button('Show chats').click();
      async function assertHitShown() {
        await app.log.locator('[aria-current]:focus').waitFor();
        await app.page.waitForFunction(
          () => [...document.images].length > 0 && [...document.images].every(({ complete }) => complete),
        );
        const top = await topOf(app.log.getByText('The heron'));
        assert.ok(top > 60 && top < 500, `it is at ${top}`);
        assert.deepEqual(await app.page.evaluate(() => [...CSS.highlights.get('hit')].map(String)), ['heron']);
      }
      await showChats();
      await app.page.getByRole('searchbox').fill('hero');
      await app.page.getByRole('link', { name: 'heron' }).click();
      await assertHitShown();
      await showChats();
      await app.button('New chat').click();
      await showChats();
      await app.page.goBack();
      await assertHitShown();
      assert.equal(await app.page.getByRole('navigation').isVisible(), size === 'desktop');
    });
  }

  it('switches versions in place, remembers the inner one, and keeps the focus in the chat', async (test) => {
    const app = await startApp(test);
    const long = (word) => `${word}${'\n\nFiller'.repeat(40)}`;
    const hasFocus = () => app.page.locator('#message:focus').waitFor();
    await app.exchange('Cats?', long('Meow'));
    await app.button('Regenerate').click();
    await hasFocus();
    await app.finish(await app.model.next(), long('Purr'));
    await app.button('Edit').click();
    await app.page.getByLabel('Edited message').fill('Dogs?');
    await app.button('Save and send').click();
    await app.finish(await app.model.next(), long('Woof'));

    await app.button('Previous version').click();
    await app.see('Purr');
    assert.ok((await topOf(app.log.getByText('Cats?'))) > 0, 'it did not jump to the end');
    await app.button('Previous version').last().click();
    await app.see('Meow');
    await app.button('Next version').first().click();
    await app.see('Woof');
    await app.button('Previous version').click();
    await app.see('Meow');
    await app.option('Cats?', 'Delete');
    await hasFocus();
  });

  it('ends a link at Chinese or Japanese punctuation, and keeps such letters in its path', async (test) => {
    const app = await startApp(test);
    await app.exchange(
      'Go',
      '请访问 https://example.com，然后点击登录。\n\n打开https://example.org然后\n\n見る「https://example.com/wiki/東京」です',
    );
    assert.deepEqual(await app.log.getByRole('link').allTextContents(), [
      'https://example.com',
      'https://example.org',
      'https://example.com/wiki/東京',
    ]);
  });

  it('goes to the very first and last messages with Home and End', async (test) => {
    const app = await startApp(test);
    await app.openChat(longChat(150));
    for (const [key, text] of [
      ['Home', 'Question 0'],
      ['End', 'Answer 149'],
    ]) {
      await app.page.locator('#scroller').press(key);
      const top = await topOf(app.log.getByText(text, { exact: true }));
      assert.ok(top > 0 && top < app.page.viewportSize().height, `${text} is at ${top}`);
    }
  });
});
