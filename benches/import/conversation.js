/** One item of a ChatGPT export, in which the user and the assistant say `texts` in turn. */
export function conversation(id, title, texts, seconds = 1.7e9) {
  const mapping = { root: { id: 'root', parent: null, message: null } };
  for (const [at, text] of texts.entries()) {
    const message = {
      id: `${id}-${at}`,
      author: { role: at % 2 ? 'assistant' : 'user', name: null, metadata: {} },
      create_time: seconds + at,
      content: { content_type: 'text', parts: [text] },
      status: 'finished_successfully',
      recipient: 'all',
      metadata: {},
    };
    mapping[message.id] = { id: message.id, parent: at ? `${id}-${at - 1}` : 'root', message };
  }
  return { id, title, create_time: seconds, current_node: `${id}-${texts.length - 1}`, mapping };
}
