// An endpoint, and which parts of it are secret.

/**
 * @typedef {object} Endpoint
 * @property {string} id
 * @property {string} name
 * @property {string} baseURL
 * @property {string} model
 * @property {string[]} [models] Those that the server listed.
 * @property {string} [apiKey]
 * @property {Record<string, string>} [headers]
 * @property {Record<string, unknown>} [request]
 * @property {boolean} [tools] By default true.
 * @property {number} [maxTokens]
 * @property {boolean} [lacksSecret] Its key, or a value in its headers or query, has been taken out.
 */

/** Any other header may hold a credential. */
const PUBLIC_HEADER = /^(anthropic-[\w-]+|openai-(beta|organization|project)|http-referer|x-title)$/i;
const SECRET_PARAMETER = /key|token|secret|sig|pass|auth|code|credential/i;
/** A value this long is taken for a key, whatever its name. */
const KEY_LENGTH = 20;

/** @param {string} url */
export const originOf = (url) => (URL.canParse(url) && /^https?:/i.test(url) ? new URL(url).origin : '');

/**
 * The endpoint as it may be stored, and what was taken out of it, which is good for its origin alone.
 * @param {Endpoint} whole
 * @returns {[Endpoint, import('../secrets.js').Secret | null]}
 */
export function withoutSecret({ apiKey, ...whole }) {
  /** @type {import('../secrets.js').Secret} */
  const secret = apiKey ? { apiKey } : {};
  const [url, headers] = [new URL(whole.baseURL), { ...whole.headers }];
  for (const [name, value] of [...url.searchParams]) {
    if (!value || (!SECRET_PARAMETER.test(name) && value.length < KEY_LENGTH)) continue;
    secret[`?${name}`] = value;
    url.searchParams.set(name, '');
  }
  for (const [name, value] of Object.entries(headers)) {
    if (!value || PUBLIC_HEADER.test(name)) continue;
    secret[`:${name}`] = value;
    headers[name] = '';
  }
  const lacksSecret = Object.keys(secret).length > 0;
  return [
    { ...whole, baseURL: url.search ? url.href : whole.baseURL, headers, lacksSecret },
    lacksSecret ? { ...secret, origin: url.origin } : null,
  ];
}

/**
 * @param {Endpoint} endpoint
 * @param {import('../secrets.js').Secret | undefined} secret
 * @returns {Endpoint}
 */
export function withSecret(endpoint, secret) {
  if (!endpoint.lacksSecret || secret?.origin !== originOf(endpoint.baseURL)) return endpoint;
  const [url, headers] = [new URL(endpoint.baseURL), { ...endpoint.headers }];
  for (const [name, value] of Object.entries(secret)) {
    if (name.startsWith('?')) url.searchParams.set(name.slice(1), value);
    if (name.startsWith(':')) headers[name.slice(1)] = value;
  }
  return {
    ...endpoint,
    baseURL: url.search ? url.href : endpoint.baseURL,
    headers,
    apiKey: secret.apiKey,
    lacksSecret: false,
  };
}

const LISTING_MS = 15_000;

/**
 * The names of the server's models.
 * @param {Pick<Endpoint, 'baseURL' | 'apiKey' | 'headers'>} endpoint
 * @returns {Promise<string[]>}
 */
export async function listModels({ baseURL, apiKey, headers }) {
  const url = new URL(baseURL);
  url.pathname = `${url.pathname.replace(/\/$/, '')}/models`;
  const init = {
    headers: { ...(apiKey && { authorization: `Bearer ${apiKey}` }), ...headers },
    signal: AbortSignal.timeout(LISTING_MS),
  };
  // A redirect would take the headers to another host.
  const response = await fetch(url, { ...init, redirect: 'error' }).catch(() => {
    throw new Error(`${url.host} could not be reached. Check that it is running and accepts this page.`);
  });
  const listed = response.ok ? (await response.json().catch(() => null))?.data : null;
  if (!Array.isArray(listed))
    throw new Error(
      `${url.host} gave no list of models (status ${response.status}). Check the address and the key, or type the model's name.`,
    );
  return listed.flatMap((model) => (typeof model?.id === 'string' ? [model.id] : [])).sort();
}
