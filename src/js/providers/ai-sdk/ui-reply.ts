// The chunks of a UI message stream as events.
import type { UIMessageChunk } from 'ai';
import { noted } from '../../adapters/agent-history.js';
import { Calls } from '../calls.js';
import { type ModelEvent, type Outcome, plain } from '../port.js';
import { jsonOrText } from '../remote-agent.js';
import { Blocks } from './blocks.js';
import { failure, reasonOf } from './parts.js';

type ToolChunk = Extract<UIMessageChunk, { toolCallId: string }>;

/** What a step has changed, and a reset brings back. */
interface Progress {
  /** The reply has text since its last result. Two such steps are stored as one text, so they need a gap. */
  hasText: boolean;
  /** The calls that the server has taken for its own, and has given no result for. */
  unfinished: Set<string>;
}

export class UIReply {
  readonly #blocks = new Blocks();
  readonly #calls = new Calls();
  /** The requests for approval, by their own ids. */
  readonly #approvals = new Map<string, { call: string; approval: { id: string } }>();
  #now: Progress = { hasText: false, unfinished: new Set() };
  #beforeStep = structuredClone(this.#now);
  #gap = '';
  /** Each step of the reply is stored with this note. */
  #note: { id?: string; hadResets?: true } | undefined;
  #metadata: Record<string, unknown> | undefined;
  #reason = 'stop';

  /** `decided` are the calls of the last reply that the request approves or denies. */
  constructor(private readonly decided: Set<string | undefined>) {}

  take(chunk: UIMessageChunk): ModelEvent[] {
    const events = 'toolCallId' in chunk ? this.#ofTool(chunk) : this.#ofOther(chunk);
    // A block may begin a step that is stored apart.
    if (events[0]?.type === 'block') events.push(...this.#noteOnStep());
    if (!('messageMetadata' in chunk && chunk.messageMetadata)) return events;
    this.#metadata = { ...this.#metadata, ...chunk.messageMetadata };
    return [...this.#metadataPart(), ...events];
  }

  /** The last events of a stream that is whole. */
  finish(): ModelEvent[] {
    // The protocol has no place for these but a message's metadata, where its own examples put them.
    const { model, usage, totalUsage, cost } = this.#metadata ?? {};
    const { inputTokens, outputTokens, inputTokenDetails, outputTokenDetails } = Object(totalUsage ?? usage);
    const [cachedTokens, reasoningTokens] = [inputTokenDetails?.cacheReadTokens, outputTokenDetails?.reasoningTokens];
    return [
      ...[...this.#now.unfinished].flatMap((id) => this.#result(id, 'The back end gave no result.', 'unknown')),
      ...this.#blocks.flush(),
      ...this.#noteOnStep(),
      {
        type: 'finish',
        reason: reasonOf(this.#reason),
        usage: { inputTokens, outputTokens, cachedTokens, reasoningTokens, cost },
        envelope: plain({ model }),
      },
    ];
  }

  #ofOther(chunk: Exclude<UIMessageChunk, ToolChunk>): ModelEvent[] {
    switch (chunk.type) {
      case 'start':
        if (chunk.messageId) this.#note = { ...this.#note, id: chunk.messageId };
        return [];
      case 'start-step':
        this.#beforeStep = structuredClone(this.#now);
        this.#beginStep();
        return [...this.#blocks.flush(), { type: 'step' }];
      case 'reset-step':
        this.#now = structuredClone(this.#beforeStep);
        this.#note = { ...this.#note, hadResets: true };
        this.#blocks.close();
        this.#beginStep();
        return [{ type: 'reset' }, ...this.#metadataPart()];
      case 'text-delta': {
        const gap = chunk.delta && this.#gap;
        if (chunk.delta) [this.#now.hasText, this.#gap] = [true, ''];
        return this.#blocks.words(chunk, gap);
      }
      case 'text-start':
      case 'text-end':
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end':
        return this.#blocks.words(chunk);
      case 'custom':
        return [this.#blocks.part(chunk)];
      case 'tool-approval-response':
        return this.#answered(chunk);
      case 'source-url':
      case 'source-document':
        return [{ type: 'source', source: plain({ ...chunk, type: undefined, providerMetadata: undefined }) }];
      case 'file':
      case 'reasoning-file':
        return [{ type: 'data', part: { type: chunk.type, data: { url: chunk.url, mediaType: chunk.mediaType } } }];
      case 'steering-message':
        return [{ type: 'data', part: { type: chunk.type, id: chunk.id, data: chunk.parts } }];
      case 'error':
        return [failure(chunk.errorText)];
      case 'finish':
        this.#reason = chunk.finishReason ?? this.#reason;
        return this.#reason === 'error' ? [failure('the back end gave up')] : [];
      default:
        return 'data' in chunk && !chunk.transient
          ? [{ type: 'data', part: { type: chunk.type, ...(chunk.id && { id: chunk.id }), data: chunk.data } }]
          : [];
    }
  }

  #ofTool(chunk: ToolChunk): ModelEvent[] {
    const id = chunk.toolCallId;
    switch (chunk.type) {
      case 'tool-input-start':
      case 'tool-input-available':
        return this.#call(chunk);
      case 'tool-input-error':
        return [...this.#call(chunk), ...this.#result(id, chunk.errorText, 'error')];
      case 'tool-input-delta':
        return this.#calls.has(id) ? [this.#calls.piece(id, chunk.inputTextDelta)] : [];
      case 'tool-approval-request': {
        const { approvalId, approvalDescriptor: descriptor, reason: requestReason, inputSchemaInput } = chunk;
        const { isAutomatic, signature } = chunk;
        const approval = { id: approvalId, descriptor, requestReason, inputSchemaInput, isAutomatic, signature };
        this.#approvals.set(approvalId, { call: id, approval });
        return [noted(id, { approval }), this.#hold(id, !isAutomatic)];
      }
      case 'tool-output-available':
        if (!chunk.preliminary) return this.#result(id, chunk.output ?? null, undefined, chunk.providerMetadata);
        this.#now.unfinished.add(id);
        return [];
      case 'tool-output-error':
        return this.#result(id, chunk.errorText, 'error', chunk.providerMetadata);
      default:
        return this.#result(id, 'The back end denied this call.', 'denied');
    }
  }

  #call(chunk: Extract<ToolChunk, { toolName: string }>): ModelEvent[] {
    const { toolCallId: id, toolName, providerMetadata, dynamic, providerExecuted } = chunk;
    // Some back ends show a call again when they run it after its approval.
    if (this.decided.has(id)) return [];
    const isNew = !this.#calls.has(id);
    if (providerExecuted && isNew) this.#now.unfinished.add(id);
    return [
      ...(isNew ? [this.#blocks.call(id)] : []),
      ...(chunk.type !== 'tool-input-start'
        ? this.#calls.end(id, JSON.stringify(chunk.input ?? {}), toolName, providerMetadata)
        : [this.#calls.piece(id, '', toolName, providerMetadata)]),
      ...(dynamic || providerExecuted ? [noted(id, { dynamic, providerExecuted })] : []),
    ];
  }

  /** The server has decided on a call itself. */
  #answered({ approvalId, approved, reason }: Extract<UIMessageChunk, { approved: boolean }>): ModelEvent[] {
    const asked = this.#approvals.get(approvalId);
    if (!asked) return [];
    const approval = { ...asked.approval, approved, reason };
    return [noted(asked.call, { approval }), this.#hold(asked.call, false)];
  }

  #hold(id: string, isHeld: boolean): ModelEvent {
    this.#now.unfinished[isHeld ? 'delete' : 'add'](id);
    return { type: 'approval', id, isHeld };
  }

  #result(id: string, output: unknown, outcome?: Outcome, resultMetadata?: object): ModelEvent[] {
    this.decided.delete(id);
    this.#now.unfinished.delete(id);
    [this.#now.hasText, this.#gap] = [false, ''];
    const isText = typeof output === 'string';
    const misleads = !outcome && (isText ? jsonOrText(output) !== output : Object(output) !== output);
    return [
      ...this.#blocks.flush(),
      ...(misleads || resultMetadata ? [noted(id, { isJson: misleads ? !isText : undefined, resultMetadata })] : []),
      { type: 'tool_result', id, output, outcome },
    ];
  }

  #beginStep(): void {
    this.#calls.forget();
    this.#gap = this.#now.hasText ? '\n\n' : '';
  }

  #noteOnStep(): ModelEvent[] {
    return this.#note ? [{ type: 'note', fields: this.#note }] : [];
  }

  #metadataPart(): ModelEvent[] {
    return this.#metadata ? [{ type: 'data', part: { type: 'metadata', id: 'metadata', data: this.#metadata } }] : [];
  }
}
