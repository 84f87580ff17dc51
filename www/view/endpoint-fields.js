// An endpoint as the text of a form's fields, and back.

import { originOf } from '../model/endpoint.js';
import { usualName } from '../model/presets.js';
import { secrets } from '../secrets.js';

/** A mistake in a field that is under "More options". */
export class OptionError extends Error {}

/** @param {Partial<import('../model/endpoint.js').Endpoint>} endpoint */
export const fieldsOf = ({
  id = '',
  name = '',
  baseURL = '',
  model = '',
  models = [],
  apiKey = '',
  headers = {},
  request = {},
  tools = true,
  maxTokens,
}) => ({
  name: name === usualName(baseURL) ? '' : name,
  baseURL,
  model,
  models: models.join('\n'),
  apiKey,
  headers: Object.entries(headers)
    .map(([key, value]) => `${key}: ${value}`)
    .join('\n'),
  request: Object.keys(request).length > 0 ? JSON.stringify(request) : '',
  tools,
  maxTokens: String(maxTokens ?? ''),
  remember: secrets.isRemembered(id),
  /** The origin that the key, the headers and the list of models were given for. */
  owner: originOf(baseURL),
});

/** @typedef {ReturnType<typeof fieldsOf>} Fields */

/** @param {string} text */
function headersOf(text) {
  const pairs = text
    .split('\n')
    .filter((line) => line.trim())
    .map((line) => {
      const [, name, value] = /^\s*([\w-]+)\s*:\s*([ -~]*?)\s*$/.exec(line) ?? [];
      if (!name) throw new OptionError('Write each header on a line of its own, as in X-Title: My chats.');
      if (!value) throw new OptionError(`Enter the value of the header ${name}, or remove its line.`);
      return [name, value];
    });
  return Object.fromEntries(pairs);
}

/** @param {string} text */
function requestOf(text) {
  let request;
  try {
    request = JSON.parse(text.trim() || '{}');
  } catch {
    request = null;
  }
  if (request?.constructor !== Object)
    throw new OptionError('The request options must be a JSON object, such as {"temperature": 0.2}.');
  const own = ['messages', 'model', 'stream', 'tools'].find((key) => key in request);
  if (own) throw new OptionError(`The app sets "${own}" itself, so take it out of the request options.`);
  return request;
}

/** @param {string} text */
function maxTokensOf(text) {
  if (!text.trim()) return undefined;
  if (!/^\s*[1-9]\d{0,8}\s*$/.test(text))
    throw new OptionError('Write the most tokens in a request as a whole number, such as 8000.');
  return Number(text);
}

/**
 * What it takes to reach the server.
 * @param {Fields} fields
 */
export function serverOf(fields) {
  const [baseURL, apiKey] = [fields.baseURL.trim(), fields.apiKey.trim()];
  if (!originOf(baseURL)) throw new Error('The Base URL must start with http:// or https://.');
  if (/^[^/]*\/\/[^/?]*@/.test(baseURL))
    throw new Error('Take the user and password out of the Base URL, and give them in a header.');
  if (!/^[!-~]*$/.test(apiKey)) throw new Error('The API key has a character that no key has. Copy it again.');
  return { baseURL, apiKey: apiKey || undefined, headers: headersOf(fields.headers) };
}

/** @param {Fields} fields */
export function endpointOf(fields) {
  const server = serverOf(fields);
  if (!fields.model.trim()) throw new Error('Enter the name of a model, or list the models and pick one.');
  return {
    ...server,
    name: fields.name.trim(),
    model: fields.model.trim(),
    models: fields.models.split('\n').filter(Boolean),
    tools: fields.tools,
    maxTokens: maxTokensOf(fields.maxTokens),
    request: requestOf(fields.request),
  };
}
