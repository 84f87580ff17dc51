// A minimal `ai` transport for servers that follow OpenAI's chat API closely.

/**
 * @typedef {{ baseURL: string, model: string, apiKey?: string }} Endpoint
 * @typedef {{ id: string, type: 'function', function: { name: string, arguments: string } }} Call
 * @typedef {{ index: number, id?: string, function?: { name?: string, arguments?: string } }} CallDelta
 * @typedef {{ delta?: { content?: string | null, tool_calls?: CallDelta[] }, finish_reason?: string | null }} ChoiceDelta
 */

/**
 * @param {Endpoint} endpoint
 * @param {import('chatkeep').ChatRequest & { stream?: boolean }} request
 */
async function post({ baseURL, model, apiKey }, { signal, ...request }) {
  const response = await fetch(`${baseURL.replace(/\/+$/, '')}/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...(apiKey && { authorization: `Bearer ${apiKey}` }) },
    // JSON leaves out the session's callbacks.
    body: JSON.stringify({ model, ...request }),
    signal,
  }).catch((cause) => {
    throw new Error(`Could not reach ${baseURL}. Is it running, and does it accept requests from this page?`, { cause });
  });
  if (!response.ok) throw new Error(`The server answered ${response.status}: ${await response.text()}`);
  return response;
}

/**
 * The JSON value of each `data:` line of an event stream.
 * @param {Response} response
 * @returns {AsyncGenerator<{ choices?: ChoiceDelta[], error?: unknown }>}
 */
async function* events(response) {
  if (!response.body) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = '';
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (unfinished + read.value).split('\n');
    unfinished = lines.pop() ?? '';
    for (const line of lines.filter((text) => text.startsWith('data:'))) {
      const data = line.slice('data:'.length).trim();
      if (data === '[DONE]') return;
      yield JSON.parse(data);
    }
  }
}

/**
 * @param {Call[]} calls
 * @param {CallDelta} delta
 */
function extendCall(calls, delta) {
  const call = (calls[delta.index] ??= { id: '', type: 'function', function: { name: '', arguments: '' } });
  call.id ||= delta.id ?? '';
  call.function.name ||= delta.function?.name ?? '';
  call.function.arguments += delta.function?.arguments ?? '';
}

/**
 * @param {Endpoint} endpoint
 * @returns {Required<import('chatkeep').AI>}
 */
export function openAICompatible(endpoint) {
  return {
    async fetchRequest(request) {
      return (await post(endpoint, request)).json();
    },

    async streamRequest(request) {
      const displayId = `M-${Date.now()}`;
      /** @type {Call[]} */
      const calls = [];
      let content = '';
      let finishReason;
      for await (const { choices, error } of events(await post(endpoint, { ...request, stream: true }))) {
        if (error) throw new Error(`The server reported: ${JSON.stringify(error)}`);
        const { delta, finish_reason } = choices?.[0] ?? {};
        finishReason ??= finish_reason;
        for (const callDelta of delta?.tool_calls ?? []) extendCall(calls, callDelta);
        if (delta?.content) {
          content += delta.content;
          await request.onChunk(delta.content, displayId, false);
        }
      }
      if (!finishReason) throw new Error('The reply was cut off.');
      const toolCalls = calls.length > 0 && { tool_calls: calls.filter(Boolean) };
      return { choices: [{ message: { role: 'assistant', content, ...toolCalls }, finish_reason: finishReason }] };
    },
  };
}
