import type { FinishReason } from '../core/service/enums.js';

/** What a `createStream` yields. A call's id, name and arguments may each come in pieces. */
export type StreamEvent =
  | { type: 'content' | 'reasoning'; text: string }
  | { type: 'tool_call_delta'; index: number; id?: string; name?: string; arguments?: string }
  | { type: 'finish'; reason: FinishReason };

interface ChunkBase {
  timestamp: Date;
  /** From 0, across the rounds of an attempt. */
  seq: number;
  /** Rises each time the chunks are cleared. */
  batch: number;
}

export interface ContentChunk extends ChunkBase {
  type: 'content';
  text: string;
}

export interface ReasoningChunk extends ChunkBase {
  type: 'reasoning';
  text: string;
}

export interface ToolCallDeltaChunk extends ChunkBase {
  type: 'tool_call_delta';
  /** A piece of the arguments. */
  text: string;
  toolCallIndex: number;
  toolCallId?: string;
  toolCallName?: string;
}

export interface FinishChunk extends ChunkBase {
  type: 'finish';
  finishReason: FinishReason;
  /** The stream gave no finish of its own. */
  isArtificial?: true;
  /** The provider's filter cut the reply short. */
  truncated?: true;
}

export type Chunk = ContentChunk | ReasoningChunk | ToolCallDeltaChunk | FinishChunk;

export interface StreamSummary {
  content: string;
  reasoning: string;
  toolCallCount: number;
  finishReason: FinishReason;
  timestamp: Date;
  truncated?: true;
}
