import { inProject } from './paths.js';

/** The packages that the import map of www/index.html names. */
const MODULES = ['dompurify', 'htm', 'marked', 'preact'];

/**
 * What a server needs to serve the app.
 * @param {() => import('../www/model/offered-model.js').OfferedModel} offeredModel
 * @returns {Parameters<typeof import('./static-server.js').serve>[0]['routes']}
 */
export function appRoutes(offeredModel) {
  return {
    '/': inProject('www'),
    '/chatkeep': inProject('dist'),
    ...Object.fromEntries(MODULES.map((name) => [`/modules/${name}`, inProject('node_modules', name)])),
    '/model.json': (_, response) => {
      response.writeHead(200, { 'content-type': 'application/json', 'cache-control': 'no-store' });
      response.end(JSON.stringify(offeredModel()));
    },
  };
}
