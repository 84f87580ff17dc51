import { createHash } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { build } from 'esbuild';
import { inProject } from './paths.js';

/** The files of the packages that www/index.html names. */
const MODULE_FILES = [
  'htm/dist/htm.mjs',
  'htm/preact/index.mjs',
  'marked/lib/marked.esm.js',
  'preact/dist/preact.mjs',
  'preact/hooks/dist/hooks.mjs',
  'temml/dist/Temml-Local.css',
  'temml/dist/Temml.woff2',
  'temml/dist/temml.mjs',
];
const MODULES = new Set(MODULE_FILES.map((path) => path.slice(0, path.indexOf('/'))));

/** @type {Promise<string> | undefined} */
let highlighter;

/** highlight.js comes only as CommonJS, which a page cannot import. */
async function bundleHighlighter() {
  const entryPoints = [inProject('node_modules/highlight.js/es/common.js')];
  const { outputFiles } = await build({ entryPoints, bundle: true, format: 'esm', minify: true, write: false });
  return outputFiles.map(({ text }) => text).join('');
}

/** What the service worker keeps for use offline. The version changes with any of the files. */
function listFiles() {
  /** @type {(prefix: string, folder: string, wanted: RegExp) => [string, string][]} */
  const under = (prefix, folder, wanted) =>
    readdirSync(inProject(folder), { recursive: true, encoding: 'utf8' })
      .filter((path) => wanted.test(path))
      .map((path) => [prefix + path.replaceAll('\\', '/'), inProject(folder, path)]);
  const paths = new Map([
    ['./', inProject('www/index.html')],
    ...under('', 'www', /\.(js|css|html|svg|png|webmanifest)$/),
    ...under('chatkeep/', 'dist', /\.js$/),
    ['modules/highlight.js', inProject('node_modules/highlight.js/package.json')],
  ]);
  for (const path of MODULE_FILES) paths.set(`modules/${path}`, inProject('node_modules', path));
  const stamps = [...paths].map(([url, path]) => [url, statSync(path).mtimeMs, statSync(path).size]);
  return {
    version: createHash('sha256').update(JSON.stringify(stamps)).digest('hex').slice(0, 16),
    files: [...paths.keys()],
  };
}

/**
 * @param {string} type
 * @param {() => string | Promise<string>} make
 * @returns {import('node:http').RequestListener}
 */
const generated = (type, make) => async (_, response) => {
  try {
    const body = await make();
    response.writeHead(200, { 'content-type': type, 'cache-control': 'no-store' }).end(body);
  } catch (error) {
    // As when a build is replacing dist/ just now.
    response.writeHead(500, { 'content-type': 'text/plain' }).end(String(error));
  }
};

/**
 * What a server needs to serve the app.
 * @param {() => import('../www/model/offered-model.js').OfferedModel} offeredModel
 * @returns {Parameters<typeof import('./static-server.js').serve>[0]['routes']}
 */
export function appRoutes(offeredModel) {
  return {
    '/': inProject('www'),
    '/chatkeep': inProject('dist'),
    ...Object.fromEntries([...MODULES].map((name) => [`/modules/${name}`, inProject('node_modules', name)])),
    '/modules/highlight.js': generated('text/javascript', () => (highlighter ??= bundleHighlighter())),
    '/files.json': generated('application/json', () => JSON.stringify(listFiles())),
    '/model.json': generated('application/json', () => JSON.stringify(offeredModel())),
  };
}
