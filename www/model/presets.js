import { originOf } from './endpoint.js';

/** @typedef {{ baseURL: string, exampleModel: string, hint: string, maxTokens?: number, headers?: Record<string, string> }} Preset */

/** Anthropic accepts a page's requests only with this header. */
export const ANTHROPIC_HEADER = 'anthropic-dangerous-direct-browser-access';

/** Servers by name, each with what it needs before a page may call it. */
export const PRESETS = new Map(
  /** @type {[string, Preset][]} */ ([
    [
      'Ollama',
      {
        baseURL: 'http://localhost:11434/v1',
        exampleModel: 'llama3.2',
        maxTokens: 3000,
        hint: `Ollama drops what does not fit its context, often 4,096 tokens, without a word. To send more, start it with a larger OLLAMA_CONTEXT_LENGTH. Unless this page is on localhost, it also needs OLLAMA_ORIGINS=${location.origin}. For a model without tools, turn them off below.`,
      },
    ],
    [
      'llama.cpp',
      {
        baseURL: 'http://localhost:9931/v1',
        exampleModel: 'Any name, if it serves one model',
        hint: 'llama-server accepts any page. Older builds listen on port 8080.',
      },
    ],
    [
      'LM Studio',
      {
        baseURL: 'http://localhost:1234/v1',
        exampleModel: 'The identifier of a loaded model',
        hint: 'LM Studio accepts no page until you turn CORS on: lms server start --cors.',
      },
    ],
    [
      'OpenAI',
      {
        baseURL: 'https://api.openai.com/v1',
        exampleModel: 'Enter the key, then list the models',
        hint: 'OpenAI needs an API key, and your messages leave this device. Its newest models take tools here only without reasoning, so turn tools off to let them reason.',
      },
    ],
    [
      'Anthropic',
      {
        baseURL: 'https://api.anthropic.com/v1',
        exampleModel: 'The name of a Claude model',
        headers: { [ANTHROPIC_HEADER]: 'true' },
        hint: 'Anthropic needs an API key, and your messages leave this device. It accepts a page only with the header that is filled in below.',
      },
    ],
    [
      'OpenRouter',
      {
        baseURL: 'https://openrouter.ai/api/v1',
        exampleModel: 'openrouter/auto',
        hint: 'OpenRouter needs an API key, and your messages leave this device.',
      },
    ],
  ]),
);

/**
 * The name of the preset for this address's host, or an empty one.
 * @param {string} baseURL
 */
export const presetAt = (baseURL) =>
  [...PRESETS].find(([, preset]) => originOf(preset.baseURL) === originOf(baseURL))?.[0] ?? '';

/**
 * What an endpoint is called unless the user names it.
 * @param {string} baseURL
 */
export const usualName = (baseURL) => presetAt(baseURL) || (originOf(baseURL) && new URL(baseURL).host);
