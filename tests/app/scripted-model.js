import { json } from 'node:stream/consumers';

/** One streamed reply, which the test writes piece by piece. */
class Reply {
  #response;
  #hasCall = false;

  constructor(body, headers, response) {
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
    return this.#send({ tool_calls: [{ index: 0, id: `call-${crypto.randomUUID()}`, type: 'function', function: { name, arguments: args } }] });
  }

  moreArguments(args) {
    return this.#send({ tool_calls: [{ index: 0, function: { arguments: args } }] });
  }

  end() {
    this.#send({}, this.#hasCall ? 'tool_calls' : 'stop');
    this.#response.end('data: [DONE]\n\n');
  }

  refuse(status, message) {
    this.#response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify({ error: { message } }));
  }
}

/** An OpenAI-compatible endpoint. `next()` resolves each request in turn, for the test to answer. */
export function scriptedModel() {
  const arrived = [];
  const waiting = [];
  return {
    async handle(request, response) {
      const reply = new Reply(await json(request), request.headers, response);
      if (waiting.length > 0) waiting.shift()(reply);
      else arrived.push(reply);
    },
    next: async () => arrived.shift() ?? new Promise((resolve) => waiting.push(resolve)),
    unanswered: () => arrived.length,
  };
}
