import { fromClient, openAICompatible, ownTransport } from '../providers/transport.js';
import type { CompletionsClient } from '../types/provider.js';
import type { OpenAICompatibleOptions } from '../types/transport.js';
import { ChatServiceConfiguration, OpenAIChatServiceConfiguration, variable } from './configuration.js';
import { ChatService, useProvider } from '../core/service/service.js';

/** A `ChatService` for OpenAI's chat API, through a client of yours or our own. */
export class OpenAIChatService extends ChatService {
  protected openAIConfig: OpenAIChatServiceConfiguration;

  /** Without `api`, it goes by `OPENAI_BASE_URL` and `OPENAI_API_KEY`. */
  constructor(
    api?: CompletionsClient | OpenAICompatibleOptions,
    openAIConfig = new OpenAIChatServiceConfiguration(),
    config = new ChatServiceConfiguration(),
  ) {
    if (!openAIConfig.model)
      throw new Error('a model is needed: set openAIConfig.model or LLM_CHAT_OPENAI_DEFAULT_MODEL');
    const transport = ownTransport(
      api && 'chat' in api ? fromClient(api, 'verbatim') : openAICompatible(api ?? fromVariables(openAIConfig, config)),
    );
    super(config);
    this.openAIConfig = openAIConfig;
    useProvider(this, () => ({ transport, openAI: this.openAIConfig }));
  }
}

function fromVariables(...configurations: object[]): OpenAICompatibleOptions {
  const read = (name: string): string | undefined =>
    configurations.map((config) => variable(config, name)).find(Boolean);
  const baseURL = read('OPENAI_BASE_URL');
  if (!baseURL) throw new Error('a server is needed: pass a client or { baseURL }, or set OPENAI_BASE_URL');
  return { baseURL, apiKey: read('OPENAI_API_KEY') };
}
