import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { defineTool, toolResult } from 'chatkeep';
import { z } from 'zod4';
import { Scripted, ask, call, calls, newGate, overClient, results } from './support/service.js';

const PORT = { type: 'object', properties: { port: { type: 'string' } }, required: ['port'] };

function withTool(settings, args = '{"port":"Kelp"}') {
  const service = new Scripted([[call('c', 'tide', args)]]);
  service.tools().add(defineTool({ name: 'tide', ...settings }));
  return service;
}

const resultOf = async (execute) => (await ask(withTool({ execute }))).getSnapshot().messages[2];

describe("a tool's result", () => {
  it('has its name, and its value as data', async () => {
    const { name, content, data } = await resultOf(() => ({ at: new Date(0) }));
    assert.deepEqual(
      [name, JSON.parse(content), data],
      ['tide', { at: '1970-01-01T00:00:00.000Z' }, { at: '1970-01-01T00:00:00.000Z' }],
    );
  });

  it('can give the UI data, and the model text and an image', async () => {
    const { service, bodies } = overClient([calls('chart')]);
    const image = new File([Buffer.from('iVBORw0KGgo=', 'base64')], 'chart.png');
    service.tools().add(
      defineTool({
        name: 'chart',
        execute: () => toolResult({ data: { rows: 'many' }, text: 'Drawn', attachments: [image] }),
      }),
    );
    await ask(service);
    const [, , result, shown] = bodies[1].messages;
    assert.deepEqual(
      [results(service)[0].data, result.content, shown.content[1].image_url.url],
      [{ rows: 'many' }, 'Drawn', 'data:image/png;base64,iVBORw0KGgo='],
    );
    assert.doesNotMatch(JSON.stringify(bodies), /many/);
  });

  it('is an error if JSON would lose it', async () => {
    for (const value of [
      new Blob(['x']),
      new Map([[1, 2]]),
      { nested: [new Set([1])] },
      new Uint8Array(1),
      { later: Promise.resolve() },
    ]) {
      const { content, outcome } = await resultOf(() => value);
      assert.match(`${outcome} ${content}`, /^error .*JSON cannot hold/);
    }
  });

  it('leaves no data behind that an after hook took out of its text', async () => {
    const service = withTool({ execute: () => ({ pin: 1234 }) });
    service
      .tools()
      .hook()
      .after()
      .do((result) => void (result.result = 'hidden'));
    assert.doesNotMatch(
      JSON.stringify(
        (await ask(service))
          .chat()
          .toJSON()
          .messages.map(({ content, data }) => [content, data]),
      ),
      /1234/,
    );
  });

  it("is a generator's last value, and progress shows until then", async () => {
    const service = withTool({
      async *execute(_, { progress }) {
        progress('start');
        yield { done: 1 };
        yield { done: 2 };
      },
    });
    const seen = new Set();
    service.subscribe(() => seen.add(JSON.stringify(service.getSnapshot().progress)));
    await ask(service);
    assert.deepEqual([...seen], ['{}', '{"c":"start"}', '{"c":{"done":1}}', '{"c":{"done":2}}']);
    assert.deepEqual([results(service)[0].data, service.getSnapshot().progress], [{ done: 2 }, {}]);
  });
});

describe('what runs', () => {
  it('is what needsApproval saw, what was asked about and what is stored, after a before hook', async (test) => {
    const execute = test.mock.fn(() => 'ran');
    const service = withTool({ parameters: PORT, needsApproval: ({ port }) => port === 'Navy', execute });
    service
      .tools()
      .hook()
      .before()
      .do((_, args) => void (args.port = args.port === 'Kelp' ? 'Navy' : 'twice'));
    await ask(service);
    assert.deepEqual([service.pendingApprovals()[0].args, execute.mock.callCount()], [{ port: 'Navy' }, 0]);
    await service.approve('c');
    assert.deepEqual(
      [execute.mock.calls[0].arguments[0], service.chat().messages()[1].tool_calls[0].function.arguments],
      [{ port: 'Navy' }, '{"port":"Navy"}'],
    );
  });

  it('is what was approved, once that has passed the schema', async () => {
    const service = await ask(withTool({ parameters: PORT, needsApproval: true, execute: ({ port }) => port }));
    await assert.rejects(service.approve('c', { args: { port: 7 } }), {
      code: 'AI_CHAT_INVALID_TOOL_CALL',
      message: /port/,
    });
    assert.equal(service.getSnapshot().status, 'approval');
    await service.approve('c', { args: { port: 'Cove' } });
    assert.deepEqual(
      [results(service)[0].content, service.chat().messages()[1].tool_calls[0].function.arguments],
      ['Cove', '{"port":"Cove"}'],
    );
  });

  it('runs side by side if the service says so', { timeout: 30_000 }, async () => {
    const [service, gate] = [new Scripted([calls('waits', 'opens')], { toolExecution: 'parallel' }), newGate()];
    service.tools().add(defineTool({ name: 'waits', execute: () => gate().then(() => 'second') }));
    service.tools().add(defineTool({ name: 'opens', execute: () => (setTimeout(gate.open), 'first') }));
    assert.deepEqual(
      results(await ask(service)).map(({ content }) => content),
      ['first', 'second'],
    );
  });
});

describe('a tool without execute', () => {
  it('waits for the first answer', async () => {
    const service = await ask(withTool({ parameters: PORT }));
    const { status, pendingCalls } = service.getSnapshot();
    assert.deepEqual(
      [status, pendingCalls, service.pendingCalls()],
      ['pending', [{ id: 'c', name: 'tide', args: { port: 'Kelp' } }], pendingCalls],
    );
    await Promise.all([service.respond('c', { metres: 2 }), service.respond('c', 'late')]);
    assert.deepEqual(
      service
        .chat()
        .messages()
        .slice(2)
        .map(({ content }) => content),
      ['{"metres":2}', 'ok'],
    );
    await assert.rejects(service.respond('other', 'x'), TypeError);
  });

  it('is not shown a call that does not fit its schema', async () => {
    const service = await ask(withTool({ parameters: PORT }, '{}'));
    assert.deepEqual([service.pendingCalls(), /invalid arguments/.test(results(service)[0].content)], [[], true]);
  });
});

describe("a tool's schema", () => {
  const offered = (parameters) => defineTool({ name: 'tide', parameters, execute() {} }).toOpenAI().function.parameters;

  it('is offered with properties, and with tuples in their present form', () => {
    assert.deepEqual(offered({ type: 'object' }), { type: 'object', properties: {} });
    for (const parameters of [
      z.object({ at: z.tuple([z.number()]) }),
      { type: 'object', properties: { at: { type: 'array', items: [{ type: 'number' }] } } },
    ]) {
      const { prefixItems, items } = offered(parameters).properties.at;
      assert.deepEqual([prefixItems, Array.isArray(items)], [[{ type: 'number' }], false]);
    }
  });

  it('lets valid arguments through, whatever its dialect', async () => {
    const cases = [
      [{ type: 'string', pattern: '^[\\w-.]+$' }, 'a.b'],
      [{ type: 'string', format: 'date-time' }, '2026-01-01T09:00:00'],
      [{ type: 'number', minimum: 0, exclusiveMinimum: true }, 0.5],
      [{ type: 'string', nullable: true }, null],
      [{ type: 'object', example: { id: 1 } }, {}],
    ];
    for (const [x, value] of cases) {
      const tool = defineTool({
        name: 'tide',
        parameters: { type: 'object', properties: { x, y: x } },
        execute: () => 'ran',
      });
      assert.equal((await tool.execute({ x: value }))[0].result, 'ran', JSON.stringify(x));
    }
  });
});
