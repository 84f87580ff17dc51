// Components for both the server and the page.
import { useChat, useChatList, useDraft } from 'chatkeep/react';
import { createElement as h, memo } from 'react';

export const seen = { renders: { chat: 0, row: 0, draft: 0 }, chat: undefined };

const Row = memo(({ message }) => (seen.renders.row++, h('p', null, message.content)));

function Draft({ chat }) {
  seen.renders.draft++;
  return h('output', null, useDraft(chat)?.content);
}

/** With `readsDraft`, it shows the reply under way itself too. */
export function ChatView({ chat, readsDraft }) {
  seen.renders.chat++;
  const state = (seen.chat = useChat(chat));
  return h(
    'div',
    null,
    h('h1', null, state.status),
    state.messages.map((message, at) => h(Row, { key: at, message })),
    h(Draft, { chat }),
    readsDraft && h('q', null, state.draft?.content),
    state.error && h('strong', null, state.error.message),
  );
}

export const List = ({ library, options }) =>
  h(
    'ul',
    null,
    useChatList(library, { ...options }).map(({ name, title, status }) =>
      h('li', { key: name }, status === 'idle' ? title : status),
    ),
  );
