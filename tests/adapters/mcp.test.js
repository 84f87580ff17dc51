// mcpTools with both generations of the official SDK.
import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { describe, it } from 'node:test';
import { Client, InMemoryTransport } from '@modelcontextprotocol/client';
import { Client as Client1 } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport as InMemoryTransport1 } from '@modelcontextprotocol/sdk/inMemory.js';
import { Server as Server1 } from '@modelcontextprotocol/sdk/server/index.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { Server } from '@modelcontextprotocol/server';
import { mcpTools } from 'chatkeep/mcp';
import { resultIn, resultOfCall, serviceThatCalls } from './support/calling-model.js';

const SDKS = {
  1: {
    Client: Client1,
    Server: Server1,
    Transport: InMemoryTransport1,
    list: ListToolsRequestSchema,
    call: CallToolRequestSchema,
  },
  2: { Client, Server, Transport: InMemoryTransport, list: 'tools/list', call: 'tools/call' },
};
const PORT = { type: 'object', properties: { port: { type: 'string' } }, required: ['port'] };
// Stored approvals depend on these.
const NAMES = [
  'files_read_gun66jbd',
  'files_read',
  'files_read_dd9phh5l',
  `${'x'.repeat(55)}_1l3wir3b`,
  `${'x'.repeat(55)}_0e6tweyk`,
];
const TRUSTED = { needsApproval: false };

const says = (text) => ({ content: [{ type: 'text', text }] });
const namesOf = (tools) => tools.map((tool) => tool.toOpenAI().function.name);

for (const [version, sdk] of Object.entries(SDKS)) {
  /** A client of a server that lists two tools a page. */
  async function connect(test, tools, answer = ({ name }) => says(`ran ${name}`)) {
    const listed = tools.map((tool) => ({
      inputSchema: { type: 'object' },
      ...(typeof tool === 'string' ? { name: tool } : tool),
    }));
    const server = new sdk.Server({ name: 'harbour', version: '1' }, { capabilities: { tools: {} } });
    server.setRequestHandler(sdk.list, ({ params }) => {
      const end = Number(params?.cursor ?? 0) + 2;
      return { tools: listed.slice(end - 2, end), ...(end < listed.length && { nextCursor: String(end) }) };
    });
    server.setRequestHandler(sdk.call, ({ params }, context) =>
      answer(params, context.signal ?? context.mcpReq.signal),
    );
    const client = new sdk.Client({ name: 'test', version: '1' });
    const [near, far] = sdk.Transport.createLinkedPair();
    await Promise.all([server.connect(far), client.connect(near)]);
    test.after(() => client.close());
    return client;
  }

  describe(`mcpTools with version ${version} of the SDK`, () => {
    it('lists every page, with descriptions and schemas', async (test) => {
      const tide = {
        name: 'tide',
        description: 'The tide',
        inputSchema: { $schema: 'http://json-schema.org/draft-07/schema#', ...PORT },
      };
      const tools = await mcpTools(await connect(test, ['a', 'b', 'c', 'd', tide]));
      assert.deepEqual(namesOf(tools), ['a', 'b', 'c', 'd', 'tide']);
      assert.deepEqual(tools[4].toOpenAI().function, { name: 'tide', description: 'The tide', parameters: PORT });
    });

    it('waits for approval, even of a tool that calls itself read-only', async (test) => {
      const answer = test.mock.fn(({ arguments: { port } }) => says(`High at ${port}`));
      const client = await connect(
        test,
        [{ name: 'tide', inputSchema: PORT, annotations: { readOnlyHint: true } }],
        answer,
      );
      const service = await serviceThatCalls(await mcpTools(client), 'tide', { port: 'Kelp' });
      await service.send();
      assert.deepEqual([service.getSnapshot().status, answer.mock.callCount()], ['approval', 0]);
      await service.approve(service.pendingApprovals()[0].id);
      assert.deepEqual([resultIn(service).content, answer.mock.callCount()], ['High at Kelp', 1]);
    });

    it("asks needsApproval by the server's own name", async (test) => {
      const needsApproval = test.mock.fn(() => false);
      const tools = await mcpTools(await connect(test, ['sea.tide']), { prefix: 'port_', needsApproval });
      assert.equal((await resultOfCall(tools, 'port_sea_tide', { at: 9 })).content, 'ran sea.tide');
      assert.deepEqual(needsApproval.mock.calls[0].arguments, ['sea.tide', { at: 9 }]);
    });

    it('makes names valid and distinct, and calls each by its own', async (test) => {
      const own = ['files.read', 'files_read', 'files/read', `${'x'.repeat(64)}1`, `${'x'.repeat(64)}2`];
      const tools = await mcpTools(await connect(test, own), TRUSTED);
      const names = namesOf(tools);
      assert.deepEqual(names, NAMES);
      for (const [at, name] of names.entries())
        assert.equal((await resultOfCall(tools, name)).content, `ran ${own[at]}`);
    });

    it('tells names that would be the same apart, in whatever order they are listed', async (test) => {
      const named = async (...own) => namesOf(await mcpTools(await connect(test, own)));
      const [dotted, slashed] = await named('files.rm', 'files/rm');
      assert.deepEqual(await named('files/rm', 'files_rm', 'files.rm'), [slashed, 'files_rm', dotted]);
      await assert.rejects(named('files.rm', 'files/rm', dotted), /two of the MCP server's tools/);
    });

    it('tells the model that the outcome is unknown, only if the call left and no answer came', async (test) => {
      const silent = await connect(test, ['pay'], () => new Promise(() => {}));
      assert.match(
        (await resultOfCall(await mcpTools(silent, { ...TRUSTED, timeout: 20 }), 'pay')).content,
        /timed out.*outcome is unknown/,
      );
      const closing = await connect(test, ['pay'], () => new Promise(() => void closing.close()));
      const tools = await mcpTools(closing, TRUSTED);
      assert.match((await resultOfCall(tools, 'pay')).content, /closed.*outcome is unknown/);
      assert.equal((await resultOfCall(tools, 'pay')).content, 'Error: Not connected');
    });

    it('tells the model of an error result and a protocol error', async (test) => {
      const answer = ({ name }) =>
        name === 'soft' ? { ...says('No such port'), isError: true } : Promise.reject(new Error('Gauge is down'));
      const tools = await mcpTools(await connect(test, ['soft', 'hard'], answer), TRUSTED);
      for (const [name, expected] of Object.entries({ soft: /No such port/, hard: /Gauge is down/ })) {
        const { content, outcome } = await resultOfCall(tools, name);
        assert.match(content, expected);
        assert.doesNotMatch(content, /unknown/);
        assert.equal(outcome, 'error');
      }
    });

    it('tells the model that a tool ran, if its result misses its output schema', async (test) => {
      const outputSchema = { type: 'object', properties: { berth: { type: 'number' } }, required: ['berth'] };
      const results = { wrong: { ...says('Booked'), structuredContent: { berth: null } }, bare: says('Booked') };
      const listed = Object.keys(results).map((name) => ({ name, outputSchema }));
      const tools = await mcpTools(await connect(test, listed, ({ name }) => results[name]), TRUSTED);
      for (const name of Object.keys(results))
        assert.match((await resultOfCall(tools, name)).content, /the tool ran, and may have taken effect/);
    });

    it('describes a link, and attaches an embedded image', async (test) => {
      const content = [
        { type: 'resource_link', uri: 'harbour://doc/91', name: 'Mooring fees', description: 'Prices by length' },
        { type: 'resource', resource: { uri: 'harbour://chart.png', mimeType: 'image/png', blob: btoa('\x89PNG') } },
      ];
      const tools = await mcpTools(await connect(test, ['chart'], () => ({ content })), TRUSTED);
      const result = await resultOfCall(tools, 'chart');
      assert.match(result.content, /harbour:\/\/doc\/91\] Mooring fees. Prices by length/);
      assert.deepEqual(
        result.attachments.map(({ name, type }) => [name, type]),
        [['chart.png', 'image/png']],
      );
    });

    it('offers a schema in the form that providers take, and leaves the checking to the server', async (test) => {
      const odd = {
        type: 'object',
        properties: {
          x: { $id: 'A', type: 'string', pattern: '^[\\w-.]+$', format: 'uuid' },
          y: { $id: 'A', items: [{ type: 'string' }] },
        },
      };
      const tools = await mcpTools(await connect(test, ['bare', { name: 'odd', inputSchema: odd }]), TRUSTED);
      const [bare, offered] = tools.map((tool) => tool.toOpenAI().function.parameters);
      assert.deepEqual(
        [bare, offered.properties.y.prefixItems],
        [{ type: 'object', properties: {} }, [{ type: 'string' }]],
      );
      assert.equal((await resultOfCall(tools, 'odd', { x: 'a.b' })).content, 'ran odd');
    });

    it('lets a call take longer than a minute', async (test) => {
      const calls = new EventEmitter();
      const [slow] = await mcpTools(
        await connect(test, ['slow'], () => new Promise((resolve) => calls.emit('call', resolve))),
        TRUSTED,
      );
      test.mock.timers.enable({ apis: ['setTimeout'] });
      const running = slow.execute({});
      const [resolve] = await once(calls, 'call');
      test.mock.timers.tick(3_600_000);
      resolve(says('At last'));
      assert.equal((await running)[0].result, 'At last');
    });

    it('gives any content as text', async (test) => {
      const mixed = [
        { type: 'text', text: 'A chart' },
        { type: 'image', data: 'iVBORw0KGgo=', mimeType: 'image/png' },
        { type: 'resource', resource: { uri: 'file:///log', text: 'The log' } },
        { type: 'resource_link', uri: 'file:///map', name: 'map' },
      ];
      const results = {
        mixed: { content: mixed },
        structured: { content: [], structuredContent: { metres: 2 } },
        empty: { content: [] },
      };
      const tools = await mcpTools(await connect(test, Object.keys(results), ({ name }) => results[name]), TRUSTED);
      assert.equal(
        (await resultOfCall(tools, 'mixed')).content,
        'A chart\n[image: image/png]\nThe log\n[resource_link: file:///map] map',
      );
      assert.equal((await resultOfCall(tools, 'mixed')).attachments[0].type, 'image/png');
      const { content, data } = await resultOfCall(tools, 'structured');
      assert.deepEqual([content, data], ['{"metres":2}', { metres: 2 }]);
      assert.equal((await resultOfCall(tools, 'empty')).content, '(no output)');
    });

    it('cancels the call on the server when the service is interrupted', { timeout: 30_000 }, async (test) => {
      const calls = new EventEmitter();
      const client = await connect(test, ['slow'], (_, signal) => new Promise(() => calls.emit('call', signal)));
      const service = await serviceThatCalls(await mcpTools(client, TRUSTED), 'slow');
      const sending = service.send();
      const [signal] = await once(calls, 'call');
      const cancelled = once(signal, 'abort');
      service.interrupt();
      await Promise.all([cancelled, sending]);
      assert.equal(service.getSnapshot().status, 'idle');
    });
  });
}

it('mcpTools refuses a list of tools that never ends', async () => {
  await assert.rejects(mcpTools({ listTools: async () => ({ tools: [], nextCursor: 'again' }) }), /circle/);
});

it('mcpTools follows an empty cursor', async () => {
  const listTools = async (params) => ({
    tools: [{ name: params ? 'second' : 'first', inputSchema: PORT }],
    ...(!params && { nextCursor: '' }),
  });
  assert.deepEqual(namesOf(await mcpTools({ listTools })), ['first', 'second']);
});
