import { readdirSync, readFileSync } from 'node:fs';
import { inProject } from '../../scripts/paths.js';

export const PAGES = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync(inProject('docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

export const textOf = (page) => readFileSync(inProject(page), 'utf8');

export const CODE_BLOCK = /^ *```(\w*)\n([^]*?)^ *```$/gm;

/** The programs under a heading of the page, or those before its first. */
export function programsUnder(page, heading) {
  const sections = textOf(page).split(/^## /m);
  const section = heading ? sections.find((text) => text.startsWith(`${heading}\n`)) : sections[0];
  return [...section.matchAll(CODE_BLOCK)]
    .filter(([, language]) => language.startsWith('js'))
    .map(([, , code]) => code);
}
