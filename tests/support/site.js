import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { serve } from '../../scripts/static-server.js';

export const projectPath = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

function listWireFixtures(_, response) {
  response.end(JSON.stringify(readdirSync(projectPath('tests/fixtures/wire'))));
}

/** Serves the built package, the tests and, at `/`, an empty page with their import map. */
export function serveSite({ routes, headers } = {}) {
  const directories = ['dist', 'tests', 'node_modules/chai', 'node_modules/mocha', 'node_modules/@zip.js'];
  return serve({
    routes: {
      '/': projectPath('tests/support/page'),
      ...Object.fromEntries(directories.map((directory) => [`/${directory}`, projectPath(directory)])),
      '/wire-fixtures.json': listWireFixtures,
      ...routes,
    },
    headers,
  });
}

/** The URL of a site that lasts as long as `test`. Being a new origin, it has an empty OPFS. */
export async function serveSiteFor(test, options) {
  const site = await serveSite(options);
  test.after(site.close);
  return site.url;
}
