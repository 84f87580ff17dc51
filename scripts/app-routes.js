import { extname } from 'node:path';
import { appFiles, listOf, moduleFiles } from './app-files.js';
import { inProject } from './paths.js';

const TYPES = new Map([
  ['.css', 'text/css'],
  ['.js', 'text/javascript'],
  ['.json', 'application/json'],
  ['.woff2', 'font/woff2'],
]);

/**
 * @param {string} path
 * @param {() => string | Buffer} make
 * @returns {[string, import('node:http').RequestListener]}
 */
const generated = (path, make) => [
  path,
  (_, response) => {
    try {
      const body = make();
      response.writeHead(200, { 'content-type': TYPES.get(extname(path)), 'cache-control': 'no-store' }).end(body);
    } catch (error) {
      // A build may be replacing dist/ just now.
      response.writeHead(500, { 'content-type': 'text/plain' }).end(String(error));
    }
  },
];

/**
 * The routes of the development server, which serves the app's files from where they are.
 * @param {() => import('../www/model/offered-model.js').OfferedModel} offeredModel
 * @returns {Parameters<typeof import('./static-server.js').serve>[0]['routes']}
 */
export function appRoutes(offeredModel) {
  return {
    '/': inProject('www'),
    '/chatkeep': inProject('dist'),
    ...Object.fromEntries([
      ...[...moduleFiles()].map(([name, content]) => generated(`/modules/${name}`, () => content)),
      generated('/files.json', () => listOf(appFiles())),
      generated('/model.json', () => JSON.stringify(offeredModel())),
    ]),
  };
}
