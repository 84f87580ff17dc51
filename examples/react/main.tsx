import { ChatLibrary } from 'chatkeep/library';
import { useChatList } from 'chatkeep/react';
import { StrictMode, useState } from 'react';
import { createRoot } from 'react-dom/client';
import { DEFAULTS, type ThreadData } from './assistant.js';
import { Thread } from './thread.js';

const library = new ChatLibrary<ThreadData>();

function App() {
  const threads = useChatList(library);
  const [name, setName] = useState(decodeURIComponent(location.hash.slice(1)));
  const current = threads.find((thread) => thread.name === name);

  function open(next: string) {
    history.replaceState(null, '', `#${encodeURIComponent(next)}`);
    setName(next);
  }

  async function create() {
    const next = `${crypto.randomUUID()}.jsonl`;
    await library.update(next, { metadata: DEFAULTS });
    open(next);
  }

  return (
    <>
      <nav>
        <button onClick={create}>New thread</button>
        {threads
          .toSorted((a, b) => Number(!!b.metadata.pinned) - Number(!!a.metadata.pinned))
          .map((thread) => (
            <button key={thread.name} aria-current={thread === current} onClick={() => open(thread.name)}>
              {`${thread.metadata.pinned ? '📌 ' : ''}${thread.title === thread.name ? 'Untitled' : thread.title}`}
            </button>
          ))}
      </nav>
      {current && (
        <Thread
          key={name}
          name={name}
          settings={{ ...DEFAULTS, ...current.metadata }}
          update={(metadata) => library.update(name, { metadata })}
        />
      )}
    </>
  );
}

createRoot(document.getElementById('app') as HTMLElement).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
