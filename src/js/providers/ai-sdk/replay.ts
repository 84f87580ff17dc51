// A back end may replay a response that the chat has already, as in the moment after its end. Its calls would run twice.
import type { UIMessageChunk } from 'ai';
import { decidedIn, noteOf } from '../../adapters/agent-history.js';
import { type Message, textOf } from '../port.js';
import { squeezed } from '../remote-agent.js';
import { piecesOf } from './blocks.js';

const thoughtOf = (step: Message): string =>
  piecesOf(step).reduce((all, piece) => all + (piece.type === 'reasoning' ? piece.text : ''), '');

/** What a replay could stream, since a response may begin at any of the steps. */
function restsOf(texts: string[]): string[] {
  const each = texts.map(squeezed);
  let rest = each.join('');
  return [rest, ...each.map((text) => (rest = rest.slice(text.length)))];
}

const after = (rests: string[], delta: string): string[] =>
  rests.flatMap((rest) => (rest.startsWith(delta) ? [rest.slice(delta.length)] : []));

/** Holds a resumed stream back until it proves to be of a response that the chat lacks. */
export class ReplayCheck {
  verdict: 'new' | 'old' | undefined;
  readonly #held: UIMessageChunk[] = [];
  readonly #ids: Set<string | undefined>;
  readonly #calls: Set<string>;
  readonly #decided: Set<string | undefined>;
  /** The chat lacks what a reset took back, so a difference counts only once its step has ended. */
  readonly #hadResets: boolean;
  /** A question follows the last reply. The same words may then be a new answer, but none comes under the old id. */
  readonly #isAskedAnew: boolean;
  #left: { text: string[]; reasoning: string[]; hasNewCall?: boolean };
  #leftBeforeStep;

  constructor(messages: readonly Message[]) {
    const roles = messages.map(({ role }) => role);
    const end = roles.lastIndexOf('assistant') + 1;
    const steps = messages
      .slice(roles.lastIndexOf('user', end - 1) + 1, end)
      .filter(({ role }) => role === 'assistant');
    this.#ids = new Set(steps.map((step) => noteOf(step).id));
    this.#calls = new Set(steps.flatMap((step) => step.calls.map(({ id }) => id)));
    this.#decided = decidedIn(messages);
    this.#hadResets = steps.some((step) => noteOf(step).hadResets);
    this.#isAskedAnew = roles.includes('user', end);
    this.#leftBeforeStep = this.#left = { text: restsOf(steps.map(textOf)), reasoning: restsOf(steps.map(thoughtOf)) };
    if (steps.length === 0) this.verdict = 'new';
  }

  /** Gives the chunks that may now be read. */
  take(chunk: UIMessageChunk): UIMessageChunk[] {
    this.#held.push(chunk);
    this.verdict ??= this.#judge(chunk);
    return this.verdict === 'new' ? this.#held.splice(0) : [];
  }

  /** Gives the chunks that are still to be read of a stream that is whole. */
  end(): UIMessageChunk[] {
    this.verdict ??= this.#isAskedAnew || this.#differs() ? 'new' : 'old';
    return this.verdict === 'new' ? this.#held.splice(0) : [];
  }

  #judge(chunk: UIMessageChunk): 'new' | 'old' | undefined {
    const { type } = chunk;
    if (type === 'error') return 'new';
    if (type === 'start' && chunk.messageId) {
      if (!this.#ids.has(chunk.messageId)) return 'new';
      if (this.#isAskedAnew) return 'old';
    } else if (type === 'start-step') {
      if (this.#differs()) return 'new';
      this.#leftBeforeStep = this.#left;
    } else if (type === 'reset-step') {
      this.#left = this.#leftBeforeStep;
    } else if (type === 'text-delta' || type === 'reasoning-delta') {
      const kind = type === 'text-delta' ? 'text' : 'reasoning';
      this.#left = { ...this.#left, [kind]: after(this.#left[kind], squeezed(chunk.delta)) };
    } else if ('toolCallId' in chunk) {
      if (!this.#calls.has(chunk.toolCallId)) this.#left = { ...this.#left, hasNewCall: true };
      else if (!this.#decided.has(chunk.toolCallId) || type === 'tool-approval-request') return 'old';
      else if (type.startsWith('tool-output')) return 'new';
    }
    return this.#differs() && !this.#hadResets ? 'new' : undefined;
  }

  #differs(): boolean {
    const { text, reasoning, hasNewCall = false } = this.#left;
    return hasNewCall || text.length === 0 || reasoning.length === 0;
  }
}
