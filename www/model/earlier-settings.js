// Moves the endpoints that earlier versions of the app stored. Each step can be repeated after a crash.

import { secrets } from '../secrets.js';
import { library, storage } from '../store.js';
import { asChosen, choiceOf, modelChoice } from './choice.js';
import { endpoints } from './endpoints.js';

/** @typedef {{ endpoints: import('./endpoint.js').Endpoint[], chosen: string }} EarlierSettings */

/** Version 0.1 kept its one endpoint under this key of `localStorage`. */
const FIRST_KEY = 'chatkeep-demo-endpoint';
/** Version 0.2 kept all endpoints in this one value, which did not sync. */
const SECOND_VALUE = /** @type {const} */ (['settings', 'endpoints.json']);

/** @returns {EarlierSettings | null} */
function firstSettings() {
  const { hadSecret, ...first } = JSON.parse(localStorage.getItem(FIRST_KEY) ?? 'null') ?? {};
  if (!first.baseURL) return null;
  const endpoint = { ...first, id: 'first', name: new URL(first.baseURL).host, lacksSecret: hadSecret };
  return { endpoints: [endpoint], chosen: 'first' };
}

export async function moveEarlierSettings() {
  const earlier = /** @type {EarlierSettings | null} */ (await storage.get(...SECOND_VALUE)) ?? firstSettings();
  if (!earlier) return;
  for (const old of earlier.endpoints) {
    // Every device had the id "first" for a host of its own, which sync must not take for the same.
    const endpoint = { ...old, id: old.id === 'first' ? `first-${new URL(old.baseURL).host}` : old.id };
    const secret = secrets.get(old.id);
    if (secret && endpoint.id !== old.id) {
      await secrets.set(endpoint.id, secret, secrets.isRemembered(old.id));
      await secrets.set(old.id, null);
    }
    await endpoints.put(endpoint);
    for (const { name, metadata } of await library.list({ where: { endpoint: old.id } }))
      await library.update(name, { metadata: choiceOf(asChosen(endpoint, metadata)) });
    if (earlier.chosen === old.id) await modelChoice.choose(choiceOf(endpoint));
  }
  // A default that was removed stays missing, so that no chat goes to the offered model unasked.
  if (!earlier.endpoints.some(({ id }) => id === earlier.chosen))
    await modelChoice.choose({ endpoint: earlier.chosen });
  await storage.delete(...SECOND_VALUE);
  localStorage.removeItem(FIRST_KEY);
}
