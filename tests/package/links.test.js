import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { it } from 'node:test';
import { inProject } from '../../scripts/paths.js';
import { CODE_BLOCK, PAGES, textOf } from './manual.js';

const proseOf = (page) => textOf(page).replace(CODE_BLOCK, '');

const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

it('every link in the manual leads to a file, and to a heading if it names one', () => {
  const links = PAGES.flatMap((page) =>
    [
      ...proseOf(page)
        .replace(/`[^`\n]*`/g, '')
        .matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g),
    ].map(([link, path, anchor]) => ({ page, link, path, anchor })),
  );
  const broken = links.filter(({ page, path, anchor }) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(inProject(target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  assert.ok(links.length > 50);
  assert.deepEqual(
    broken.map(({ page, link }) => `${page}: ${link}`),
    [],
  );
});
