import { json } from 'node:stream/consumers';

/** Only to end a hang, however busy the machine is. */
export const PATIENCE_MS = Number(process.env.APP_TIMEOUT ?? 120_000);

/** One streamed reply, which the test writes piece by piece. */
class Reply {
  #response;
  #hasCall = false;

  constructor(body, { headers, url }, response) {
    this.url = url;
    this.body = body;
    this.headers = headers;
    this.#response = response;
  }

  #send(delta, finish_reason = null) {
    if (!this.#response.headersSent) this.#response.writeHead(200, { 'content-type': 'text/event-stream' });
    this.#response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
    return this;
  }

  say(content) {
    return this.#send({ content });
  }

  think(reasoning_content) {
    return this.#send({ reasoning_content });
  }

  call(name, args) {
    this.#hasCall = true;
    return this.#send({
      tool_calls: [
        { index: 0, id: `call-${crypto.randomUUID()}`, type: 'function', function: { name, arguments: args } },
      ],
    });
  }

  moreArguments(args) {
    return this.#send({ tool_calls: [{ index: 0, function: { arguments: args } }] });
  }

  cite(url, title) {
    return this.#send({ annotations: [{ type: 'url_citation', url_citation: { url, title } }] });
  }

  /** `fields` are those of a last chunk, such as `usage`. */
  end(reason = this.#hasCall ? 'tool_calls' : 'stop', fields = undefined) {
    this.#send({}, reason);
    if (fields) this.#response.write(`data: ${JSON.stringify({ choices: [], ...fields })}\n\n`);
    this.#response.end('data: [DONE]\n\n');
  }

  cut() {
    this.#response.destroy();
  }

  refuse(status, message, headers) {
    this.#response
      .writeHead(status, { 'content-type': 'application/json', ...headers })
      .end(JSON.stringify({ error: { message } }));
  }

  refuseWithPage(status, page) {
    this.#response.writeHead(status, { 'content-type': 'text/html' }).end(page);
  }
}

/** Hands requests to the test in the order in which they came. */
function newQueue() {
  const [arrived, waiting] = [[], []];
  return {
    add: (reply) => (waiting.length > 0 ? waiting.shift()(reply) : arrived.push(reply)),
    next: async () =>
      arrived.shift() ??
      new Promise((resolve, reject) => {
        waiting.push(resolve);
        setTimeout(reject, PATIENCE_MS, new Error('The request did not come.')).unref();
      }),
    unanswered: () => arrived.length,
  };
}

/**
 * An OpenAI-compatible endpoint. `next()` resolves each request in turn, for the test to answer. Requests for a title
 * are refused, so that a chat goes by its first question, unless the test has called `takeTitles()` for a queue of them.
 */
export function scriptedModel() {
  const replies = newQueue();
  let titles;
  return {
    next: replies.next,
    unanswered: () => replies.unanswered() + (titles?.unanswered() ?? 0),
    takeTitles: () => (titles = newQueue()),
    async handle(request, response) {
      response
        .setHeader('access-control-allow-origin', '*')
        .setHeader('access-control-allow-headers', request.headers['access-control-request-headers'] ?? '');
      if (request.method === 'OPTIONS') return response.end();
      if (request.method === 'GET') return response.end(JSON.stringify({ data: [{ id: 'small' }, { id: 'large' }] }));
      const reply = new Reply(await json(request), request, response);
      if (!String(reply.body.messages[0].content).startsWith('Write a title')) replies.add(reply);
      else if (titles) titles.add(reply);
      else reply.refuse(401, 'No titles');
    },
  };
}
