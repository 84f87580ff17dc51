// The same turns in chatkeep and in its peers, in one page. `CONTENDERS=floor,session` picks some.
import { callerOf } from '../support/browser.js';
import { bundled, moduleAt } from '../support/bundle.js';
import { interleaved } from '../support/figures.js';

export const PEERS = ['floor', 'openai', 'ai-sdk', 'tanstack'];
const OURS = ['session', 'service'];
const ALL = process.env.CONTENDERS?.split(',') ?? [...PEERS, ...OURS];
const only = (names) => names.filter((name) => ALL.includes(name));

async function sendBundle(name, response) {
  response
    .writeHead(200, { 'Content-Type': 'text/javascript' })
    .end(await bundled(moduleAt(`peers/contenders/${name}.js`)));
}

export const routes = Object.fromEntries(
  PEERS.map((name) => [`/benches/peers/contenders/${name}.js`, (_, response) => sendBundle(name, response)]),
);

export async function measure(page) {
  const call = callerOf(page, 'peers');
  const race = (names, rounds, work, ...args) =>
    interleaved(Object.fromEntries(only(names).map((name) => [name, () => call(work, name, ...args)])), rounds);
  const quick = ['floor', 'openai', ...OURS];
  return {
    deltas: await race(ALL, 15, 'deltas', 20_000, {}),
    deltasToHandler: await race(['floor', 'openai', 'session'], 15, 'deltas', 20_000, {}, { hasHandler: true }),
    deltasCounted: await race(quick, 7, 'deltas', 20_000, { counted: true }),
    deltasOnePerRead: await race(quick, 15, 'deltas', 10_000, { eventPerRead: true }),
    arguments: await race(ALL, 15, 'toolCall', 200e3),
    argumentsTenfold: await race(OURS, 9, 'toolCall', 2e6),
    turn: await race(ALL, 15, 'turn', 10_000),
    bytesWritten: await race(['tanstack', ...OURS], 0, 'bytesWritten'),
  };
}
