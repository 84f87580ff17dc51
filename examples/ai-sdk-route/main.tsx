// The main entry starts the engine, which the other entries use.
import 'chatkeep';
import { uiMessageStream } from 'chatkeep/ai-sdk';
import { useChat, useChatService } from 'chatkeep/react';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';

const ai = uiMessageStream({ api: '/api/chat' });

function Support() {
  const service = useChatService('support.jsonl', { ai, systemPrompt: 'You help with orders.', resume: true });
  const { messages, draft, error, send } = useChat(service);
  if (!service) return null;

  // A failure shows through the snapshot's `error`.
  const decide = (decision: Promise<unknown>) => decision.catch(() => undefined);
  const said = messages.filter(({ role, content }) => content && role !== 'reasoning');
  return (
    <main>
      {said.map(({ id, role, content }) => (
        <article key={id} className={role}>
          <p>{content}</p>
        </article>
      ))}
      {draft?.content && (
        <article aria-busy="true">
          <p>{draft.content}</p>
        </article>
      )}
      {service.pendingApprovals().map(({ id, args }) => (
        <fieldset key={id}>
          <legend>Refund order {String(args.order)}?</legend>
          <button onClick={() => decide(service.approve(id))}>Approve</button>
          <button onClick={() => decide(service.deny(id))}>Deny</button>
        </fieldset>
      ))}
      {error && <p role="alert">{error.message}</p>}
      <form action={(fields) => void send(String(fields.get('text')))}>
        <input name="text" aria-label="Message" required />
        <button>Send</button>
      </form>
    </main>
  );
}

createRoot(document.getElementById('app') as HTMLElement).render(
  <StrictMode>
    <Support />
  </StrictMode>,
);
