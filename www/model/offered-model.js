/**
 * The model that `npm start` offers the page. A static host offers `none`.
 * @typedef {{ state: 'loading', step: string }
 *   | { state: 'ready', baseURL: string, model: string, small: boolean }
 *   | { state: 'failed', reason: string }
 *   | { state: 'none' }
 *   | { state: 'offline' }} OfferedModel
 */

const POLL_MS = { loading: 500, offline: 5000 };

/** @returns {Promise<OfferedModel>} */
async function askServer() {
  const response = await fetch('model.json', { signal: AbortSignal.timeout(POLL_MS.offline) }).catch(() => undefined);
  if (!response || response.status >= 500) return { state: 'offline' };
  return response.ok ? response.json().catch(() => ({ state: 'none' })) : { state: 'none' };
}

/**
 * Yields the model's state until that state is final.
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
