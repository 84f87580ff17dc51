import type { OpenAIChatServiceConfiguration } from '../../compat/configuration.js';
import type { OwnTransport } from '../../providers/transport.js';
import type { ServiceEvent } from '../../types/events.js';
import type { AI, ChatFunction, CompletionsClient, ToolDefinition } from '../../types/provider.js';
import type { Prepare, Step } from '../../types/send.js';
import type { ToolHandle } from './tool-handle.js';

/** The first of `transport`, `ai` and `chat` that is there is asked. */
export interface Provider {
  transport: OwnTransport | undefined;
  ai?: AI | CompletionsClient;
  chat?: ChatFunction;
  openAI?: OpenAIChatServiceConfiguration;
}

/** All that a chat without a service needs. */
export interface ChatApp {
  callHook(number: number, args: never[]): unknown;
}

/** What the bindings may ask of the facade during a call. */
export interface App extends ChatApp {
  /** As `callHook`, but it logs its own failure. */
  notifyHook(number: number, chunk: never): void;
  config(): object;
  prepare(attempt: Parameters<Prepare<object>>[0]): unknown;
  prepareStep(step: Omit<Step, 'messages'>): unknown;
  stopWhen(step: Omit<Step, 'messages'>): unknown;
  /** Gives the event to the app's `onEvent`, and logs what that throws. */
  onEvent(event: ServiceEvent): void;
  checkOutput(json: object, number: number | null, value: unknown): unknown;
  loadTools(): Promise<unknown>;
  systemText(): string | undefined;
  tool(name: string): ToolHandle | undefined;
  toolDefinitions(): ToolDefinition[];
  provider(): Provider | undefined;
  /** Whether a subclass has its own `createStream`. */
  hasOwnStream(): boolean;
  createStream(signal: AbortSignal, options: { toolChoice?: 'none' }): unknown;

  init(): Promise<void>;
  loadFiles(): Promise<void>;
  listFiles(directory: string): Promise<string[] | null>;
  readFile(path: string): Promise<unknown>;
  createFiles(directory: string, names: string[]): Promise<unknown>;
  promptDirIsChosen(): boolean;
  setFilePrompts(files: { name: string; text: string }[]): void;
}
