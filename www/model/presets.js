/** Servers by name, each with what it needs before a page may call it (CORS). */
export const PRESETS = new Map([
  [
    'Ollama',
    {
      baseURL: 'http://localhost:11434/v1',
      exampleModel: 'llama3.2',
      hint: `Ollama accepts pages on localhost. From anywhere else, start it with OLLAMA_ORIGINS=${location.origin}.`,
    },
  ],
  [
    'llama.cpp',
    {
      baseURL: 'http://localhost:8080/v1',
      exampleModel: 'Any name, if it serves one model',
      hint: 'llama-server accepts any page. For tools, start it with --jinja.',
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
    'OpenRouter',
    {
      baseURL: 'https://openrouter.ai/api/v1',
      exampleModel: 'openrouter/auto',
      hint: 'OpenRouter needs no CORS setting, but it needs an API key. Your messages leave this device.',
    },
  ],
]);
