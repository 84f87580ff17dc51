import { settingsFrom } from '#wasm';
import type { DBOPFS } from '../core/storage.js';
import type { AnyMetadata } from '../types/chat.js';
import type { ServiceEvent } from '../types/events.js';
import type { RequestOptions } from '../types/provider.js';
import type { Prepare, PrepareStep, StopWhen } from '../types/send.js';
import type { HostStorage } from '../types/storage.js';
import type { ContextWindow } from '../types/window.js';
import { ensureStarted } from '../core/wasm.js';
import type { ReasoningEffort, ToolChoice, Verbosity } from '../core/service/enums.js';
import { nodeProcess } from '../core/node.js';

export type Environment = Readonly<Record<string, string | undefined>>;

/** A directory, or a map of path to text such as `import.meta.glob` gives. */
export type FileSource =
  FileSystemDirectoryHandle | DBOPFS | ReadonlyMap<string, FileText> | Readonly<Record<string, unknown>>;
export type FileText = string | { default: string } | (() => PromiseLike<string | { default: string }>);

const environments = new WeakMap<object, Environment>();

/** @internal */
export function variable(configuration: object, name: string): string | undefined {
  return (environments.get(configuration) ?? nodeProcess()?.env)?.[name];
}

function applyEnvironment(configuration: object, environment: Environment | undefined, forOpenAI: boolean): void {
  ensureStarted();
  if (environment) environments.set(configuration, environment);
  Object.assign(configuration, settingsFrom(environment ?? nodeProcess()?.env, forOpenAI));
}

/** @internal */
export let isPromptDirChosen: (config: object) => boolean;

/** Fields are read at each use, but for `storage`, `chatFileName` and `last`, which the service's constructor reads. */
export class ChatServiceConfiguration<Metadata extends object = AnyMetadata> {
  #systemPromptDir: string | undefined;
  #hooksDir: string | undefined;

  maxToolCallRounds = 10;
  /** How many more attempts the hooks and tools of one send may ask for. */
  maxResends = 25;
  userPromptPaths: string[] = [];
  /** If it is not empty, it is sent instead of the prompt tree. */
  systemPrompt?: string;
  /** Trims the model's text before it is stored. */
  trimMessages = false;
  /** Where paths are looked up. By default the file system in Node, and the app's storage elsewhere. */
  files?: FileSource;
  contextWindow?: ContextWindow;
  /** How the calls of one reply are run. */
  toolExecution: 'sequential' | 'parallel' = 'sequential';
  /** Options for the provider. The service fills in `tools`. */
  request?: RequestOptions;
  prepare?: Prepare<Metadata>;
  prepareStep?: PrepareStep<Metadata>;
  stopWhen?: StopWhen<Metadata>;
  /** Is told of each request and each tool's run. It is not awaited, and what it throws is logged. */
  onEvent?: (event: ServiceEvent) => unknown;
  /** Makes the chat durable. */
  chatFileName?: string;
  storage?: DBOPFS | HostStorage;
  /** Opens a durable chat with only this many of its last messages. The model sees what it would without this. */
  last?: number;

  static {
    isPromptDirChosen = (config) =>
      !(#hooksDir in config) || Object.hasOwn(config, 'systemPromptDir') || config.#chosenPromptDir !== undefined;
  }

  /** `environment` stands in for `process.env`. */
  constructor(environment?: Environment) {
    applyEnvironment(this, environment, false);
  }

  get #chosenPromptDir(): string | undefined {
    return this.#systemPromptDir ?? variable(this, 'LLM_CHAT_SYSTEM_PROMPT_DIR');
  }

  /** `''` turns prompt files off. */
  get systemPromptDir(): string {
    return this.#chosenPromptDir ?? './prompts/';
  }

  set systemPromptDir(directory: string | undefined) {
    this.#systemPromptDir = directory;
  }

  get hooksDir(): string | undefined {
    return this.#hooksDir ?? variable(this, 'LLM_CHAT_HOOKS_DIR');
  }

  set hooksDir(directory: string | undefined) {
    this.#hooksDir = directory;
  }
}

export class OpenAIChatServiceConfiguration {
  model?: string;
  temperature?: number;
  topP?: number;
  maxTokens?: number;
  /** If it is set, `maxTokens` is not sent. */
  maxCompletionTokens?: number;
  stop?: string | string[];
  reasoningEffort?: ReasoningEffort;
  toolChoice?: ToolChoice;
  verbosity?: Verbosity;
  /** With false, reasoning messages are sent as the assistant's. */
  filterReasoning = true;
  useDeveloperRole = false;
  prefixWithTimestamp = false;

  /** `environment` stands in for `process.env`. */
  constructor(environment?: Environment) {
    applyEnvironment(this, environment, true);
  }
}
