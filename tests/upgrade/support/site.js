import { readFileSync } from 'node:fs';
import { buildRelease } from '../../../scripts/released.js';
import { projectPath, serveSiteFor } from '../../support/site.js';

const release = await buildRelease('591abdd');

function sendOldPage(_, response) {
  const page = readFileSync(projectPath('tests/support/page/index.html'), 'utf8');
  response.writeHead(200, { 'Content-Type': 'text/html' }).end(page.replaceAll('"/dist/', '"/old-dist/'));
}

/** The URL of a new origin, which has this build at `/` and the last release at `/old`. */
export const serveBothReleases = (test) =>
  serveSiteFor(test, { routes: { '/old': sendOldPage, '/old-dist': `${release}/dist` } });
