// Claude's own web search, through the AI SDK's real provider.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { createAnthropic } from '@ai-sdk/anthropic';
import { ChatService, defineTool } from 'chatkeep';
import { fromLanguageModel } from 'chatkeep/ai-sdk';
import { memory } from '../node/support/front-ends.js';

const PAGE = { url: 'https://tides.test/', title: 'Tides' };
const CITATION = { type: 'web_search_result_location', ...PAGE, cited_text: 'nine', encrypted_index: 'index' };
const SEARCH = { type: 'provider', id: 'anthropic.web_search_20250305', name: 'web_search', args: {} };
const input = (partial_json) => ({ type: 'input_json_delta', partial_json });
const said = (text, ...more) => [{ type: 'text', text: '' }, ...more, { type: 'text_delta', text }];
const SEARCHED = [
  said('Let me look. '),
  [{ type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: {} }, input('{"query":"tide"}')],
  [
    {
      type: 'web_search_tool_result',
      tool_use_id: 'srvtoolu_1',
      content: [{ type: 'web_search_result', ...PAGE, encrypted_content: 'page', page_age: null }],
    },
  ],
  said('High water is at nine.', { type: 'citations_delta', citation: CITATION }),
  said(' Take care.'),
];
const REMINDER = [{ type: 'tool_use', id: 'toolu_1', name: 'remind', input: {} }, input('{"message":"Setting it"}')];

/** Makes a mock of Claude whose first reply has these blocks. */
function claude(first) {
  const requests = [];
  async function fetch(_, { body }) {
    const blocks = requests.push(JSON.parse(body)) === 1 ? first : [said('Done.')];
    const events = [
      {
        type: 'message_start',
        message: { id: 'msg_1', role: 'assistant', usage: { input_tokens: 1, output_tokens: 1 } },
      },
      ...blocks.flatMap(([content_block, ...deltas], index) => [
        { type: 'content_block_start', index, content_block },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ]),
      {
        type: 'message_delta',
        delta: { stop_reason: blocks.includes(REMINDER) ? 'tool_use' : 'end_turn' },
        usage: { output_tokens: 1 },
      },
      { type: 'message_stop' },
    ];
    return new Response(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
  }
  const model = createAnthropic({ apiKey: 'none', baseURL: 'http://model.test/v1', fetch })('claude-sonnet-4-5');
  return { ai: fromLanguageModel(model), requests };
}

const echoIn = ({ messages }) =>
  messages[1].content.map(({ type, text, citations }) => (citations ? `cited: ${text}` : (text ?? type)));
const ECHO = [
  'Let me look. ',
  'server_tool_use',
  'web_search_tool_result',
  'cited: High water is at nine.',
  ' Take care.',
];

describe("Claude's search", () => {
  const tools = [defineTool({ name: 'remind', execute: () => 'Set' })];
  const request = { tools: [SEARCH] };

  it("goes back whole and in order in a round of the service's own tool", async () => {
    const { ai, requests } = claude([...SEARCHED, REMINDER]);
    const service = await ChatService.create({ ai, tools, request });
    await service.send({ text: 'Find high water, and remind me.' });
    assert.deepEqual([requests.length, echoIn(requests[1])], [2, [...ECHO, 'tool_use']]);
    assert.deepEqual(
      requests[0].tools.map(({ name }) => name),
      ['web_search', 'remind'],
    );
    assert.equal(service.chat().messages()[1].sources[0].url, PAGE.url);
  });

  it('goes back with the next question, after a reload', async () => {
    const { ai, requests } = claude(SEARCHED);
    const options = { ai, request, storage: memory(), chatFileName: 'a.jsonl' };
    for (const text of ['Find high water.', 'Thanks.']) await (await ChatService.create(options)).send({ text });
    assert.deepEqual([requests.length, echoIn(requests[1])], [2, ECHO]);
  });

  it('is plain text, with no citation, once the request before it has changed', async () => {
    const { ai, requests } = claude(SEARCHED);
    const service = await ChatService.create({ ai, tools });
    await service.send({ text: 'Find high water.', request });
    await service.send({ text: 'Thanks.' });
    assert.deepEqual(echoIn(requests[1]), ['Let me look. High water is at nine. Take care.']);
  });
});
