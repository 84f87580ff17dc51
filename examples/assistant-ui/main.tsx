import { AssistantRuntimeProvider } from '@assistant-ui/react';
import { defineTool, openAICompatible } from 'chatkeep';
import { useChatkeepRuntime } from 'chatkeep/assistant-ui';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { Thread, ThreadList } from './components.js';

// The development server passes /v1 on to your model: see vite.config.js.
const ai = openAICompatible({
  baseURL: new URL('/v1', location.href),
  model: new URLSearchParams(location.search).get('model') ?? 'llama3.2',
});

const saveNote = defineTool<{ text: string }>({
  name: 'save_note',
  description: 'Saves a note for the user',
  parameters: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
  needsApproval: true,
  execute({ text }) {
    localStorage.setItem('notes', `${localStorage.getItem('notes') ?? ''}${text}\n`);
    return 'Saved';
  },
});

function App() {
  const runtime = useChatkeepRuntime({ ai, tools: [saveNote] });
  return (
    <AssistantRuntimeProvider runtime={runtime}>
      <ThreadList />
      <Thread />
    </AssistantRuntimeProvider>
  );
}

createRoot(document.getElementById('app') as HTMLElement).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
