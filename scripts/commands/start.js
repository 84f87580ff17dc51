import { appRoutes } from '../app-routes.js';
import { build } from '../build/build.js';
import { startModel } from '../model/server.js';
import { portFrom } from '../ports.js';
import { Failure, messageOf, report } from '../report.js';
import { serve } from '../static-server.js';

/** @typedef {import('../../www/model/offered-model.js').OfferedModel} OfferedModel */

const USUAL_PORT = 4680;
const PORTS_TO_TRY = 20;

/** @returns {OfferedModel | undefined} */
function configuredModel() {
  const { CHATKEEP_ENDPOINT: baseURL, CHATKEEP_MODEL: model } = process.env;
  if (!baseURL && !model) return undefined;
  if (!baseURL || !model) throw new Failure('Set both CHATKEEP_ENDPOINT and CHATKEEP_MODEL, or neither.');
  if (!/^https?:\/\//.test(baseURL) || !URL.canParse(baseURL)) {
    throw new Failure('CHATKEEP_ENDPOINT must be a URL such as http://127.0.0.1:11434/v1.');
  }
  return { state: 'ready', baseURL, model, small: false };
}

/** Always the same ports in the same order, because a browser keeps each port's chats apart. */
function portsToTry() {
  const chosen = portFrom(process.env.PORT);
  return chosen === undefined ? Array.from({ length: PORTS_TO_TRY }, (_, offset) => USUAL_PORT + offset) : [chosen];
}

/**
 * @param {number[]} ports
 * @param {Parameters<typeof serve>[0]['routes']} routes
 */
async function serveOnFirstFree(ports, routes) {
  for (const port of ports) {
    try {
      const { url } = await serve({ routes, port });
      if (port !== ports[0]) {
        report(`Port ${ports[0]} is busy. A chat saved there is safe, but will not show on port ${port}.`);
      }
      return url;
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'EADDRINUSE') throw error;
    }
  }
  throw new Failure(`Port ${ports[0]} is busy. Free it, or set PORT to another; each port has its own saved chat.`);
}

/** @param {(model: OfferedModel) => void} offer */
async function runSmallModel(offer) {
  report('Loading a small model. The first time, this downloads about 1 GB.');
  let reason;
  try {
    const { baseURL, model, ended } = await startModel({ onProgress: (step) => offer({ state: 'loading', step }) });
    offer({ state: 'ready', baseURL, model, small: true });
    report('The model is ready.');
    reason = await ended;
  } catch (error) {
    reason = messageOf(error);
  }
  offer({ state: 'failed', reason });
  report(`${reason}\nThe page stays open, and asks for an endpoint.`);
}

export async function main() {
  const ports = portsToTry();
  let offered = configuredModel() ?? { state: 'loading', step: 'Starting' };
  await build();
  const url = await serveOnFirstFree(
    ports,
    appRoutes(() => offered),
  );
  console.log(`chatkeep is at ${url}/ (Ctrl-C stops it)`);
  if (offered.state === 'loading') await runSmallModel((model) => (offered = model));
}
