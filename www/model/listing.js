import { ANTHROPIC_HEADER } from './presets.js';

const LISTING_MS = 15_000;
/** This is the most that Anthropic gives on one page. Without it, a page has 20 models. */
const ANTHROPIC_PAGE = '1000';

/**
 * The names of the server's models.
 * @param {Pick<import('./endpoint.js').Endpoint, 'baseURL' | 'apiKey' | 'headers'>} endpoint
 * @returns {Promise<string[]>}
 */
export async function listModels({ baseURL, apiKey, headers = {} }) {
  const url = new URL(baseURL);
  url.pathname = `${url.pathname.replace(/(\/chat\/completions)?\/*$/, '')}/models`;
  // At Anthropic this path belongs to its own API, and not to the one that imitates OpenAI's.
  const isAnthropic = new Headers(headers).has(ANTHROPIC_HEADER);
  if (isAnthropic) url.searchParams.set('limit', ANTHROPIC_PAGE);
  const sent = new Headers(isAnthropic ? { 'anthropic-version': '2023-06-01' } : {});
  if (apiKey) sent.set(isAnthropic ? 'x-api-key' : 'authorization', isAnthropic ? apiKey : `Bearer ${apiKey}`);
  for (const [name, value] of Object.entries(headers)) sent.set(name, value);
  // A redirect would take the headers to another host.
  const response = await fetch(url, {
    headers: sent,
    redirect: 'error',
    signal: AbortSignal.timeout(LISTING_MS),
  }).catch(() => {
    throw new Error(`${url.host} could not be reached. Check that it is running and accepts this page.`);
  });
  const listed = response.ok ? (await response.json().catch(() => null))?.data : null;
  if (!Array.isArray(listed))
    throw new Error(
      `${url.host} gave no list of models (status ${response.status}). Check the key and the Base URL, which usually ends in /v1, or type the model's name.`,
    );
  return listed.flatMap((model) => (typeof model?.id === 'string' ? [model.id] : [])).sort();
}
