// Bundled for the page: a small chat on the hooks, which counts its renders.
import { AssistantRuntimeProvider, useAssistantInstructions, useAssistantTool } from '@assistant-ui/react';
import { useChatkeepRuntime } from 'chatkeep/assistant-ui';
import { useChatService } from 'chatkeep/react';
import { StrictMode, createElement as h, useEffect } from 'react';
import { createRoot, hydrateRoot } from 'react-dom/client';
import { ChatView, List, seen } from './react-views.js';

export * from 'chatkeep';
export * from 'chatkeep/library';
export { seen };

const container = document.body.appendChild(document.createElement('main'));
const PICK = { toolName: 'pick', type: 'human', parameters: { type: 'object' } };
const Instructed = () => (useAssistantInstructions('Answer in Welsh'), useAssistantTool(PICK), null);
const Runtime = (options) =>
  h(AssistantRuntimeProvider, { runtime: (seen.runtime = useChatkeepRuntime(options)) }, h(Instructed));
const User = ({ name, options }) => ((seen.service = useChatService(name, options)), null);
/** A component for each entry of `users`, which holds its own options. */
function Users({ name, users, ...common }) {
  useEffect(() => void (seen.users = users));
  return Object.entries(users).map(([key, own]) => h(User, { key, name, options: { ...common, ...own } }));
}
const VIEWS = { ChatView, List, Runtime, Users };
let root;

export function show(view, props) {
  root ??= createRoot(container);
  root.render(view && h(StrictMode, null, h(VIEWS[view], props)));
}

/** A mismatch is reported as an uncaught error. */
export function hydrate(html, props) {
  container.innerHTML = html;
  root = hydrateRoot(container, h(StrictMode, null, h(ChatView, props)));
}

/** A provider whose replies the test writes, with `write` and `end`. */
export function handFedModel(transport) {
  let stream;
  const put = (choice) =>
    stream.enqueue(new TextEncoder().encode(`data: ${JSON.stringify({ choices: [choice] })}\n\n`));
  const model = {
    requests: 0,
    write: (content) => put({ delta: { content } }),
    end: () => (put({ delta: {}, finish_reason: 'stop' }), stream.close()),
    async fetch() {
      model.requests++;
      return model.refusal
        ? new Response(model.refusal, { status: 401 })
        : new Response(new ReadableStream({ start: (made) => (stream = made) }));
    },
  };
  model.ai = transport({ baseURL: 'http://model.invalid', model: 'm', fetch: model.fetch });
  return model;
}

/** Counts the listeners that `source` has. */
export function countListeners(source) {
  const subscribe = source.subscribe.bind(source);
  const listeners = { count: 0 };
  source.subscribe = (listener) => {
    const stop = subscribe(listener);
    listeners.count++;
    return () => (listeners.count--, stop());
  };
  return listeners;
}
