// Also compiled against the types of @johannes.latzel/llm-chat, by tests/node/types.test.js.
import {
  ChatMessageOrigin,
  ChatRole,
  ChatService,
  ChatServiceConfiguration,
  ChunkType,
  FinishReason,
  Hook,
  OpenAIChatService,
  OpenAIChatServiceConfiguration,
  Prompt,
  PromptContainer,
  PropertyType,
  ReasoningEffort,
  ResultBuilder,
  ResultStatus,
  StreamEventType,
  Tool,
  ToolPackage,
  ToolParameterProperty,
  ToolParameters,
  chatFromJSON,
} from 'chatkeep';
import type {
  ChatInterface,
  ChatJSON,
  ChatMessage,
  Chunk,
  ChunkStreamInterface,
  ContentChunk,
  FinishChunk,
  HasHooks,
  MessageWriter,
  PartialToolResult,
  ReasoningChunk,
  StreamEvent,
  StreamHookBuilder,
  StreamSummary,
  ToolCall,
  ToolCallDeltaChunk,
  ToolResult,
  ToolSuiteInterface,
} from 'chatkeep';

class Tide extends Tool {
  constructor() {
    const at = ToolParameterProperty.object('A place')
      .addProperty('x', new ToolParameterProperty('East', PropertyType.Number))
      .build();
    super('tide', 'The tide', new ToolParameters({ port: ToolParameterProperty.string('A port'), at }, ['port']));
  }

  protected async onExecute(args: Record<string, unknown>): Promise<PartialToolResult> {
    this.validateRequiredParams(args, ['port']);
    return new ResultBuilder().add({ result: String(args.port), status: ResultStatus.Success }).build();
  }
}

class Harbour extends ToolPackage {
  constructor() {
    super();
    this.add(new Tide());
  }

  override tutorial(): string | null {
    return 'Ask for the tide first.';
  }
}

export class Echo extends ChatService {
  constructor() {
    super(new ChatServiceConfiguration());
  }

  protected async *createStream(signal?: AbortSignal): AsyncIterable<StreamEvent> {
    const system = this.chatImpl.getSystem();
    const messages: ChatMessage[] = [...(system ? [system] : []), ...this.chatImpl.messages()];
    yield {
      type: StreamEventType.Content,
      text: `${messages.length} ${this._tools.getTools().length} ${this.config.maxToolCallRounds}`,
    };
    yield { type: StreamEventType.ToolCallDelta, index: 0, id: 'c', name: 'tide', arguments: '{}' };
    yield { type: StreamEventType.Finish, reason: signal?.aborted ? FinishReason.Aborted : FinishReason.Stop };
  }
}

export class Logged extends OpenAIChatService {
  protected override async *createStream(signal?: AbortSignal): AsyncIterable<StreamEvent> {
    for await (const event of super.createStream(signal)) yield event;
  }
}

export class Timer extends Hook {
  protected onDispose(): void {
    this.safeInvoke(() => console.log(this.isDisposed()));
  }
}

const openAIConfig = new OpenAIChatServiceConfiguration();
openAIConfig.model = 'm';
openAIConfig.reasoningEffort = ReasoningEffort.XHigh;
const config = new ChatServiceConfiguration();
config.systemPromptDir = '';
config.hooksDir = 'hooks';
const service: ChatService = new OpenAIChatService(undefined, openAIConfig, config);

const chat: ChatInterface = service.chat();
const tools: ToolSuiteInterface = service.tools();
const stream: ChunkStreamInterface & HasHooks<StreamHookBuilder> = service.stream();
const queue: MessageWriter = service.queue();

const rules = new PromptContainer('Rules');
rules.add(new Prompt('Tone', 'Dry'));
chat.system().add(rules);
chat.system().child('general').prompt('persona').setContent('A pilot');
tools.add(new Harbour());

function show(chunk: Chunk): string {
  if (chunk.type === ChunkType.Finish) return (chunk satisfies FinishChunk).finishReason;
  return (chunk satisfies ContentChunk | ReasoningChunk | ToolCallDeltaChunk).text;
}
export type Textual = Extract<Chunk, { type: ChunkType.Content | ChunkType.Reasoning }>;
export const speaker: ChatRole.User | ChatRole.Assistant = ChatRole.User;

export const hooks: Hook[] = [
  service
    .hook()
    .afterSend()
    .do(async () => service.setNeedsResend()),
  chat
    .hook()
    .message(ChatRole.Assistant)
    .regex(/tide/)
    .maxTriggers(1)
    .do((message: ChatMessage, matches) => queue.user(message.content + matches[0])),
  stream
    .hook()
    .chunks(ChunkType.Content)
    .do((chunk) => console.log(show(chunk))),
  tools
    .hook()
    .filter('tide')
    .before()
    .do((name, args) => void (args.port ??= name)),
  tools
    .hook()
    .after()
    .do((result: ToolResult) => console.log(result.tool, result.status === ResultStatus.Error)),
  tools
    .hook()
    .error()
    .do((name, error) => console.log(name, error.message)),
];

const call: ToolCall = { id: 'c', type: 'function', function: { name: 'tide', arguments: '{}' } };
await chat.assistant('', [call]);
await service.injectToolCall('tide', { port: 'Kelp' });
await service.send();
service.interrupt(true);

export const written: ChatMessage = {
  role: ChatRole.User,
  content: 'Hi',
  createdAt: new Date(),
  origin: ChatMessageOrigin.User,
};
export const summaries: readonly StreamSummary[] = stream.summary();
export const json: ChatJSON = chat.toJSON();
export const copy: ChatInterface = chatFromJSON(json);
