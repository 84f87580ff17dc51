/**
 * The model that `npm start` offers the page.
 * @typedef {{ state: 'loading', step: string }
 *   | { state: 'ready', baseURL: string, model: string, small: boolean }
 *   | { state: 'failed', reason: string }
 *   | { state: 'offline' }} OfferedModel
 */

const POLL_MS = { loading: 500, offline: 5000 };

/** @returns {Promise<OfferedModel>} */
async function askServer() {
  const response = await fetch('model.json').catch(() => undefined);
  if (!response) return { state: 'offline' };
  return response.json().catch(() => ({ state: 'failed', reason: 'The server of this page offers no model.' }));
}

/**
 * Yields the model's state until it is ready or has failed.
 * @returns {AsyncGenerator<OfferedModel>}
 */
export async function* watchOfferedModel() {
  for (;;) {
    const offered = await askServer();
    yield offered;
    if (offered.state !== 'loading' && offered.state !== 'offline') return;
    await new Promise((resolve) => setTimeout(resolve, POLL_MS[offered.state]));
  }
}
