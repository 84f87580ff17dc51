import {
  type AGUIEvent,
  CompatibilityBoundary,
  HttpAgent,
  type RunAgentInput,
  enforceEvents,
  transformChunks,
  verifyEvents,
} from '@ag-ui/client';
import { agentMessages, resumeIn, stateIn } from './adapters/ag-ui/messages.js';
import { Run } from './adapters/ag-ui/run.js';
import { decidedIn, recalled } from './adapters/agent-history.js';
import { itemsOf } from './providers/port.js';
import { type AgentOptions, ownOptions, randomId, remoteAgent, resolved } from './providers/remote-agent.js';
import type { Transport } from './types/transport.js';

export interface AgUIOptions extends AgentOptions {
  url: string | URL;
}

/** The run's events as the client's own `runAgent` reads them, those of older agents too. */
function eventsOf(agent: HttpAgent, input: RunAgentInput): ReadableStream<() => AGUIEvent> {
  let stop: () => void;
  // Each is wrapped, since a stream that fails drops what it has queued.
  return new ReadableStream({
    start(stream) {
      const subscription = new CompatibilityBoundary()
        .run(input, agent)
        .pipe(enforceEvents(), transformChunks(), verifyEvents())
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
}

/** An `ai` for an agent that speaks AG-UI. */
export function agUI(options: AgUIOptions): Transport {
  const { url } = options;
  if (!url) throw new TypeError('agUI needs the url of the agent');
  return remoteAgent(url, options, async function* (request, fetch) {
    // The protocol has no way back into a run that is under way.
    if (request.purpose === 'resume') return;
    const { threadId = randomId(), tools = [] } = request.options;
    const history = recalled(request.messages, threadId);
    const input: RunAgentInput = {
      threadId,
      runId: randomId(),
      messages: agentMessages(history),
      tools: tools.flatMap(({ function: own }) =>
        own ? [{ name: own.name, description: own.description ?? '', parameters: own.parameters }] : [],
      ),
      context: [],
      state: stateIn(request.messages),
      forwardedProps: ownOptions(request),
      resume: resumeIn(history),
    };
    const agent = new HttpAgent({ url: String(url), headers: await resolved(options.headers), fetch: fetch as never });
    const run = new Run(input, decidedIn(request.messages));
    for await (const next of itemsOf(eventsOf(agent, input))) for (const event of run.take(next())) yield event;
  });
}
