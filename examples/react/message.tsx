import type { ChatService, SnapshotMessage } from 'chatkeep';
import { type MessageData, costOf } from './assistant.js';

interface Props {
  message: SnapshotMessage<MessageData>;
  service: ChatService<MessageData>;
  act(action: Promise<unknown>): void;
}

export function Message({ message, service, act }: Props) {
  const { id, role, content, name, data, attachments = [], sources = [], model = '', usage, metadata } = message;
  if (name === 'checklist' && Array.isArray(data))
    return (
      <ul aria-label="Checklist">
        {data.map((item: string, at) => (
          <li key={at}>{item}</li>
        ))}
      </ul>
    );
  if (role === 'reasoning' || (!content && attachments.length === 0)) return null;

  const cost = usage && costOf(model, usage);
  const vote = (value: 1 | -1, label: string) => (
    <button
      aria-pressed={metadata?.vote === value}
      onClick={() => act(service.annotate(id, { vote: metadata?.vote === value ? null : value }))}
    >
      {label}
    </button>
  );
  return (
    <article className={role === 'assistant' ? undefined : 'user'}>
      <p>{content}</p>
      <footer>
        {attachments.map((file, at) => (
          <cite key={at}>{file.name}</cite>
        ))}
        {sources.map(({ title, url }, at) => (
          <cite key={at}>{title ?? url}</cite>
        ))}
        {cost !== undefined && <small>{`${model}, $${cost.toFixed(4)}`}</small>}
        {role === 'assistant' && vote(1, 'Good')}
        {role === 'assistant' && vote(-1, 'Bad')}
        <button onClick={() => act(service.erase(id))}>Erase</button>
      </footer>
    </article>
  );
}
