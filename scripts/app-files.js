// The files that the app is made of. The development server and the static build both take them from here.

import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { buildSync } from 'esbuild';
import { inProject } from './paths.js';

/** The files of other packages, by the names that www/index.html gives them. Not every host knows `.mjs`. */
const MODULES = {
  'htm.js': 'htm/dist/htm.mjs',
  'htm-preact.js': 'htm/preact/index.mjs',
  'marked.js': 'marked/lib/marked.esm.js',
  'preact.js': 'preact/dist/preact.mjs',
  'preact-hooks.js': 'preact/hooks/dist/hooks.mjs',
  'temml.css': 'temml/dist/Temml-Local.css',
  'Temml.woff2': 'temml/dist/Temml.woff2',
  'temml.js': 'temml/dist/temml.mjs',
};
const PACKAGES = ['highlight.js', 'htm', 'marked', 'preact', 'temml'];

/** @type {Map<string, Buffer> | undefined} */
let modules;

/** highlight.js comes only as CommonJS, which a page cannot import. */
function bundleHighlighter() {
  const entryPoints = [inProject('node_modules/highlight.js/es/common.js')];
  const { outputFiles } = buildSync({ entryPoints, bundle: true, format: 'esm', minify: true, write: false });
  return Buffer.from(outputFiles.map(({ text }) => text).join(''));
}

/** The contents of the app's `modules` folder, by name. */
export function moduleFiles() {
  return (modules ??= new Map([
    ...Object.entries(MODULES).map(
      ([name, path]) => /** @type {const} */ ([name, readFileSync(inProject('node_modules', path))]),
    ),
    ['highlight.js', bundleHighlighter()],
  ]));
}

/**
 * @param {string} prefix
 * @param {string} folder
 * @param {RegExp} wanted
 * @returns {[string, Buffer][]}
 */
const filesUnder = (prefix, folder, wanted) =>
  readdirSync(inProject(folder), { recursive: true, encoding: 'utf8' })
    .filter((path) => wanted.test(path))
    .map((path) => [prefix + path.replaceAll('\\', '/'), readFileSync(inProject(folder, path))]);

/** Every file that a page of the app may ask for, by its path. */
export function appFiles() {
  return new Map([
    ...filesUnder('', 'www', /\.(js|css|html|svg|png|webmanifest)$/),
    ...filesUnder('chatkeep/', 'dist', /\.js$/),
    ...[...moduleFiles()].map(([name, content]) => /** @type {const} */ ([`modules/${name}`, content])),
  ]);
}

/**
 * The text of `files.json`, which tells the service worker what to keep. Its version changes with any of the files.
 * @param {Map<string, Buffer>} files
 */
export function listOf(files) {
  const hash = createHash('sha256');
  for (const [path, content] of files) hash.update(path).update(content);
  // Many hosts answer `index.html` with a redirect, which a service worker may not give to a navigation.
  const paths = [...files.keys()].map((path) => (path === 'index.html' ? './' : path));
  return JSON.stringify({ version: hash.digest('hex').slice(0, 16), files: paths });
}

/** The licences of all that the app's files contain. */
export function appNotices() {
  const licences = PACKAGES.map((name) => {
    const folder = inProject('node_modules', name);
    const file = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
    return `The app includes ${name}, under this licence.\n\n${readFileSync(inProject(folder, String(file)), 'utf8').trim()}\n`;
  });
  return [...licences, readFileSync(inProject('dist/THIRD-PARTY-NOTICES.txt'), 'utf8')].join('\n\n');
}
