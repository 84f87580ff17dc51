import type { TransportCore } from '#wasm';
import type { AI, ChatFunction, RequestOptions, ToolDefinition } from '../../types/provider.js';
import type { OpenAICompatibleOptions } from '../../types/transport.js';
import type { ChatServiceConfiguration, OpenAIChatServiceConfiguration } from '../../compat/configuration.js';
import type { Tool } from './tool.js';

/** The first of `core`, `client`, `ai` and `chat` that is there is asked. */
export interface Provider {
  core?: TransportCore;
  options?: OpenAICompatibleOptions;
  client?: object;
  ai?: AI;
  chat?: ChatFunction;
  request?: RequestOptions;
  openAI?: OpenAIChatServiceConfiguration;
}

/** All that a chat without a service needs. */
export interface ChatApp {
  callHook(number: number, args: never[]): unknown;
}

/** What the core may ask of the facade during an operation. */
export interface App extends ChatApp {
  config(): ChatServiceConfiguration;
  systemText(): string | undefined;

  init(): Promise<void>;
  loadPromptFiles(): Promise<void>;
  loadJsonHooks(): Promise<void>;
  files(): object;
  promptDirIsChosen(): boolean;
  setFilePrompts(files: { name: string; text: string }[]): void;

  tool(name: string): Tool | undefined;
  toolNames(): string[];
  toolDefinitions(): ToolDefinition[];
  needsApproval(tool: Tool, args: Record<string, unknown>): unknown;

  /** Undefined unless a subclass has its own `createStream`. */
  ownStream(signal: AbortSignal, options: { toolChoice?: 'none' }): { events: unknown } | undefined;
  provider(): Provider;
  /** A transport that reads this response instead of making a request. */
  readerOf(response: Response, client: { baseURL?: string; apiKey?: unknown }): Provider | undefined;
}
