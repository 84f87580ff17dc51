/** @typedef {{ baseURL: string, model: string, apiKey?: string, maxTokens?: number }} Endpoint */

const STORAGE_KEY = 'chatkeep-demo-endpoint';

/**
 * Without the key, or the address's query, which may hold one.
 * @param {Endpoint | null} endpoint
 */
export function rememberEndpoint(endpoint) {
  const kept = endpoint && {
    baseURL: endpoint.baseURL.split('?')[0],
    model: endpoint.model,
    maxTokens: endpoint.maxTokens,
    hadSecret: Boolean(endpoint.apiKey) || endpoint.baseURL.includes('?'),
  };
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(kept));
  } catch {
    // The endpoint works all the same, until the page is closed.
  }
}

/** @returns {(Endpoint & { hadSecret?: boolean }) | null} */
export function rememberedEndpoint() {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_KEY) ?? '');
  } catch {
    return null;
  }
}
