import { type AGUIEvent, HttpAgent, type RunAgentInput, transformChunks, verifyEvents } from '@ag-ui/client';
import { agentMessage, stateIn } from './adapters/ag-ui/messages.js';
import { Run } from './adapters/ag-ui/run.js';
import { recalled } from './adapters/agent-history.js';
import { fromEvents, itemsOf } from './providers/events.js';
import { type AgentOptions, agentSettings, ownOptions, randomId, resolved } from './providers/remote-agent.js';
import type { Transport } from './types/transport.js';

export interface AgUIOptions extends AgentOptions {
  url: string | URL;
}

/** An `ai` for an agent that speaks AG-UI. */
export function agUI(options: AgUIOptions): Transport {
  const { url, fetch = (...request) => globalThis.fetch(...request) } = options;
  if (!url) throw new TypeError('agUI needs the url of the agent');
  return fromEvents(agentSettings(url, options), async function* (body, signal) {
    const { threadId = randomId(), messages, tools = [] } = body;
    const history = recalled(messages, threadId);
    const input: RunAgentInput = {
      threadId,
      runId: randomId(),
      messages: history.map(agentMessage),
      tools: tools.map(({ function: { name, description = '', parameters } }) => ({ name, description, parameters })),
      context: [],
      state: stateIn(messages),
      forwardedProps: ownOptions(body),
    };
    let refusal: Response | undefined;
    async function post(address: string, init: RequestInit): Promise<Response> {
      const response = await fetch(address, { ...init, signal });
      // The package's own error has lost the headers, such as Retry-After.
      if (!response.ok) refusal = response.clone();
      return response;
    }
    const agent = new HttpAgent({ url: String(url), headers: await resolved(options.headers), fetch: post });
    let stop: () => void;
    // Each is wrapped, since a stream that fails drops what it has queued.
    const events = new ReadableStream<() => AGUIEvent>({
      start(stream) {
        const subscription = agent
          .run(input)
          .pipe(transformChunks(), verifyEvents())
          .subscribe({
            next: (event) => stream.enqueue(() => event as AGUIEvent),
            error: (error: Error) =>
              stream.enqueue(() => {
                throw error;
              }),
            complete: () => stream.close(),
          });
        stop = () => subscription.unsubscribe();
      },
      cancel: () => stop(),
    });
    try {
      const run = new Run(input, history);
      for await (const next of itemsOf(events)) yield* run.take(next());
    } catch (error) {
      if (!refusal) throw error;
      yield {
        type: 'error',
        status: refusal.status,
        headers: Object.fromEntries(refusal.headers),
        body: await refusal.text(),
      };
    }
  });
}
