// An app that runs in a dedicated worker: it is told the package's URL, and reports a round trip.
import { roundTrip } from './round-trip.js';

addEventListener('message', async ({ data: entry }) => {
  postMessage(await roundTrip(entry).catch((error) => error.stack));
});
