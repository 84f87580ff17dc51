import { once } from 'node:events';
import { createServer } from 'node:http';
import sirv from 'sirv';

/** @typedef {import('node:http').RequestListener} Handler */

const LOOPBACK = '127.0.0.1';

/**
 * @param {string} prefix
 * @param {string} directory
 * @returns {Handler}
 */
function filesUnder(prefix, directory) {
  // `dev` looks at the disk on each request, so a rebuild shows on reload.
  const sendFile = sirv(directory, { dev: true });
  return (request, response) => {
    request.url = request.url?.slice(prefix.length).replace(/^\/?/, '/');
    sendFile(request, response);
  };
}

/**
 * Serves directories and handlers on loopback. The longest matching prefix wins.
 * @param {object} options
 * @param {Record<string, string | Handler>} options.routes URL prefix to a directory, or to a handler, which sees the whole URL.
 * @param {Record<string, string>} [options.headers] Sent with every response.
 * @param {number} [options.port] Any free one by default. A busy port rejects with `EADDRINUSE`.
 * @returns {Promise<{ url: string, close: () => Promise<void> }>} `url` is the origin, with no last slash.
 */
export async function serve({ routes, headers = {}, port = 0 }) {
  const mounts = Object.entries(routes)
    .map(([route, target]) => {
      const prefix = route.replace(/\/$/, '');
      return { prefix, handle: typeof target === 'string' ? filesUnder(prefix, target) : target };
    })
    .sort((a, b) => b.prefix.length - a.prefix.length);

  const server = createServer((request, response) => {
    for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
    const path = `${request.url?.split('?')[0]}/`;
    const mount = mounts.find(({ prefix }) => path.startsWith(`${prefix}/`));
    if (mount) mount.handle(request, response);
    else response.writeHead(404).end();
  });
  await once(server.listen(port, LOOPBACK), 'listening');

  const address = /** @type {import('node:net').AddressInfo} */ (server.address());
  return {
    url: `http://${LOOPBACK}:${address.port}`,
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, 'close');
    },
  };
}
