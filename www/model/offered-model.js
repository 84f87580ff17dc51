/**
 * The model that `npm start` offers the page.
 * @typedef {{ state: 'loading', step: string }
 *   | { state: 'ready', baseURL: string, model: string, small: boolean }
 *   | { state: 'failed', reason: string }} OfferedModel
 */

const POLL_MS = 500;

/** @returns {Promise<OfferedModel>} */
async function askServer() {
  try {
    return await (await fetch('model.json')).json();
  } catch {
    return { state: 'failed', reason: 'The server of this page offers no model.' };
  }
}

/**
 * Yields the model's state until it is ready or has failed.
 * @returns {AsyncGenerator<OfferedModel>}
 */
export async function* watchOfferedModel() {
  for (;;) {
    const offered = await askServer();
    yield offered;
    if (offered.state !== 'loading') return;
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
