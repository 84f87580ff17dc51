import { type ChatService, checkAttachment } from 'chatkeep';
import { useChat, useChatService, useDraft } from 'chatkeep/react';
import { useState } from 'react';
import { type DEFAULTS, type MessageData, PRICES, type ThreadData, ai, findNotes, tools } from './assistant.js';
import { Message } from './message.js';

interface Props {
  name: string;
  settings: typeof DEFAULTS & Partial<ThreadData>;
  update(changes: Partial<ThreadData>): Promise<void>;
}

export function Thread({ name, settings: { model, prompt, pinned = false }, update }: Props) {
  const service = useChatService<MessageData>(name, {
    ai,
    tools,
    prepare: findNotes,
    systemPrompt: prompt,
    request: { model },
  });
  const { messages, queued, pendingCalls, status, error, send, stop } = useChat(service);
  const [[text, setText], [files, setFiles]] = [useState(''), useState<File[]>([])];
  const [problem, setProblem] = useState<unknown>();
  if (!service) return null;

  function act(action: Promise<unknown>) {
    setProblem(undefined);
    action.catch(setProblem);
  }

  function submit(event: { preventDefault(): void }) {
    event.preventDefault();
    void send({ text, attachments: files });
    setText('');
    setFiles([]);
  }

  const [last, failure] = [messages.at(-1), (problem ?? error) as Error | null];
  return (
    <main>
      <header>
        <select aria-label="Model" value={model} onChange={({ target }) => act(update({ model: target.value }))}>
          {Object.keys(PRICES).map((option) => (
            <option key={option}>{option}</option>
          ))}
        </select>
        <textarea
          aria-label="Prompt"
          defaultValue={prompt}
          onBlur={({ target }) => act(update({ prompt: target.value }))}
        />
        <button aria-pressed={pinned} onClick={() => act(update({ pinned: !pinned }))}>
          Pin
        </button>
      </header>
      <div className="messages">
        {messages.map((message) => (
          <Message key={message.id} message={message} service={service} act={act} />
        ))}
        <Draft service={service} />
        {queued.map((message) => (
          <Message key={message.id} message={message} service={service} act={act} />
        ))}
        {pendingCalls.map(({ id, args }) => (
          <fieldset key={id}>
            <legend>{String(args.question)}</legend>
            {(args.choices as string[]).map((choice) => (
              <button key={choice} onClick={() => act(service.respond(id, choice))}>
                {choice}
              </button>
            ))}
          </fieldset>
        ))}
        {status === 'idle' && (last?.interrupted || last?.finishReason === 'length') && (
          <button onClick={() => act(service.continue())}>Continue</button>
        )}
        {failure && <p role="alert">{failure.message}</p>}
      </div>
      <form onSubmit={submit}>
        <input
          type="file"
          aria-label="Attach"
          value=""
          onChange={({ target: { files: picked } }) => {
            for (const file of picked ?? [])
              act(checkAttachment(file).then(() => setFiles((earlier) => [...earlier, file])));
          }}
        />
        {files.map((file, at) => (
          <cite key={at}>{file.name}</cite>
        ))}
        <textarea aria-label="Message" value={text} onChange={({ target }) => setText(target.value)} />
        <button disabled={!text.trim() && files.length === 0}>Send</button>
        {['waiting', 'streaming', 'tools'].includes(status) && (
          <button type="button" onClick={stop}>
            Stop
          </button>
        )}
      </form>
    </main>
  );
}

/** A component of its own, so that a token renders nothing else. */
function Draft({ service }: { service: ChatService<MessageData> }) {
  const draft = useDraft(service);
  return (
    draft && (
      <article>
        <p>{draft.content}</p>
      </article>
    )
  );
}
