import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { ChatService, OpenAIChatService } from 'chatkeep';
import {
  ask,
  calls,
  finish,
  idle,
  lines,
  mockClient,
  never,
  newConfig,
  newGate,
  newTool,
  openAIConfig,
  says,
  text,
} from './support/service.js';

describe('a plain subclass of ChatService', () => {
  it('works from its constructor on, and may use config, chatImpl and _tools', async () => {
    class Parrot extends ChatService {
      #suffix = '!';

      constructor() {
        super();
        this.tools().add(newTool('t'));
      }

      async *createStream(signal) {
        const parts = [
          this.chatImpl.messages()[0].content,
          this._tools.getTools()[0].function.name,
          this.config.maxToolCallRounds,
          signal.aborted,
        ];
        yield text(parts.join(' ') + this.#suffix);
      }
    }
    assert.deepEqual(lines(await ask(new Parrot())), ['user: Hi', 'assistant: Hi t 10 false!']);
  });

  it('is told when the round limit is reached', async () => {
    const choices = [];
    class Caller extends ChatService {
      async *createStream(_, { toolChoice }) {
        choices.push(toolChoice);
        yield* calls('t');
      }
    }
    await ask(new Caller(newConfig({ maxToolCallRounds: 1 })));
    assert.deepEqual(choices, [undefined, undefined, 'none']);
  });

  it('gets a clear error without a usable createStream', async () => {
    await assert.rejects(new ChatService(newConfig()).send(), { code: 'AI_CHAT_UNAVAILABLE' });
    for (const stream of [undefined, 42, ['text']]) {
      await assert.rejects(
        Object.assign(new ChatService(newConfig()), { createStream: () => stream }).send(),
        /createStream must/,
      );
    }
  });
});

describe('a subclass of OpenAIChatService that calls super', () => {
  class Shouting extends OpenAIChatService {
    async *createStream(signal) {
      for await (const event of super.createStream(signal)) {
        yield event.type === 'content' ? text(event.text.toUpperCase()) : event;
        if (event.text === 'enough') return;
      }
    }
  }
  function shouting(replies, settings) {
    const client = mockClient(replies);
    const service = new Shouting(client, openAIConfig(), newConfig(settings));
    service.tools().add(newTool('t'));
    return { service, bodies: client.bodies };
  }

  it('can change the events', async () => {
    const service = await ask(shouting([calls('t'), says('low')]).service);
    assert.deepEqual(lines(service), ['user: Hi', 'assistant: ', 'tool: t done', 'assistant: LOW']);
  });

  it('forbids tools in the last request, though it passes on only the signal', async () => {
    const { service, bodies } = shouting(Array(3).fill(calls('t')), { maxToolCallRounds: 1 });
    await ask(await ask(service));
    assert.deepEqual(
      bodies.map((body) => body.tool_choice),
      [undefined, undefined, 'none', undefined],
    );
  });

  it("passes on the client's error", async () => {
    const error = new Error('down');
    await assert.rejects(
      shouting([[text('a'), () => Promise.reject(error)]]).service.send(),
      (thrown) => thrown === error,
    );
  });

  it('ends the request when it is interrupted, or leaves the loop', async () => {
    const [gate, signals] = [newGate(), []];
    const keep = (signal) => void signals.push(signal);
    const { service } = shouting([
      [keep, gate, never],
      [keep, text('enough'), never, finish()],
    ]);
    const sent = service.send();
    await gate.reached;
    service.interrupt(true);
    await sent;
    await idle();
    assert.deepEqual([signals.map(({ aborted }) => aborted), lines(service)], [[true, true], ['assistant: ENOUGH']]);
  });
});
