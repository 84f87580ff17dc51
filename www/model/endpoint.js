// An endpoint, and which parts of it are secret.

/**
 * @typedef {object} Endpoint
 * @property {string} id
 * @property {string} name
 * @property {string} baseURL
 * @property {string} model With `request`, `tools` and `maxTokens`, this is what a chat starts with when it picks the endpoint.
 * @property {string[]} [models] Those that the server listed.
 * @property {string} [apiKey]
 * @property {Record<string, string>} [headers]
 * @property {Record<string, unknown>} [request]
 * @property {boolean} [tools] True by default.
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
  if (secret?.origin !== originOf(endpoint.baseURL)) return endpoint;
  const [url, headers] = [new URL(endpoint.baseURL), { ...endpoint.headers }];
  // Another device may have added or removed a header since the secret was given here.
  for (const [name, value] of [...url.searchParams]) url.searchParams.set(name, secret[`?${name}`] ?? value);
  for (const [name, value] of Object.entries(headers)) headers[name] = secret[`:${name}`] ?? value;
  return {
    ...endpoint,
    baseURL: url.search ? url.href : endpoint.baseURL,
    headers,
    apiKey: secret.apiKey,
    lacksSecret: Object.values(headers).includes(''),
  };
}
