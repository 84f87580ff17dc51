import { assert } from 'chai';
import { openChat } from '../../support/page/chat.js';
import { rejection } from '../../support/page/failures.js';
import { answer, say, toolResult, user } from '../../support/page/messages.js';
import { encode, inPieces, mockTransport, says } from '../../support/page/wire.js';

const fetchJson = async (path) => (await fetch(path)).json();

function cut(bytes, nextLength) {
  const pieces = [];
  for (let start = 0; start < bytes.length; start += pieces.at(-1).length) {
    pieces.push(bytes.subarray(start, start + nextLength()));
  }
  return pieces;
}

function seededLengths(seed) {
  let state = seed;
  return () => 1 + ((state = (state * 48_271) % 0x7fff_ffff) % 40);
}

/** `whole`, with only the fields that `part` has. */
function narrowed(whole, part) {
  if (Array.isArray(part)) return whole?.map((item, at) => narrowed(item, part[at]));
  if (typeof part !== 'object') return whole;
  return Object.fromEntries(Object.keys(part).map((key) => [key, narrowed(whole?.[key], part[key])]));
}

async function check({ stream, status, headers, body, expect }, nextLength) {
  const { ai } = mockTransport([inPieces(cut(encode(body), nextLength), { status, headers })], { maxRetries: 0 });
  const shown = { content: '', reasoning: '', calls: [] };
  const reply = ai[stream ? 'streamRequest' : 'fetchRequest']({
    messages: [user('Hi')],
    onChunk: (text, _, isThinking) => (shown[isThinking ? 'reasoning' : 'content'] += text),
    onToolCall: (call) => shown.calls.push(call),
  });
  if (expect.error) {
    const error = await rejection(reply);
    assert.match(error.code, /^AI_CHAT_/);
    if (expect.error.mentions) assert.include(error.message, expect.error.mentions);
    if (expect.error.status) assert.equal(error.status, expect.error.status);
    assert.isEmpty(shown.calls);
    return;
  }

  const { choices, usage } = await reply;
  const { content, reasoning_content: reasoning, tool_calls: calls = [] } = choices[0].message;
  assert.deepEqual([content, reasoning, usage], [expect.content, expect.reasoning, expect.usage]);
  if (expect.finishReason) assert.equal(choices[0].finish_reason, expect.finishReason);
  const parsed = calls.map(({ id, function: { name, arguments: args } }, at) => ({
    ...(expect.toolCalls[at]?.id && { id }),
    name,
    arguments: JSON.parse(args),
  }));
  assert.deepEqual(parsed, expect.toolCalls);
  assert.equal(new Set(calls.map(({ id }) => id).filter(Boolean)).size, calls.length);
  if (stream) assert.deepEqual(shown, { content, reasoning: reasoning ?? '', calls });
}

for (const name of await fetchJson('/wire-fixtures.json')) {
  const fixture = await fetchJson(`/tests/fixtures/wire/${name}`);

  it(`${name} whole, byte by byte and in random splits`, async () => {
    for (const nextLength of [() => Infinity, () => 1, ...[1, 2, 3].map(seededLengths)])
      await check(fixture, nextLength);
  });

  if (fixture.expect.echo) {
    it(`${name} is echoed in a session's tool round, and no further`, async () => {
      const { ai, sent } = mockTransport([new Response(fixture.body), says('Low'), says('Yes')]);
      const { session, file } = await openChat({ ai });
      const { message } = await session.stream(say('Tide?'));
      await session.stream(answer(...message.tool_calls.map(({ id }) => toolResult(id, { message: 'Found' }))));
      assert.deepEqual(narrowed(sent[1].body.messages[1], fixture.expect.echo), fixture.expect.echo);
      assert.notInclude(JSON.stringify(sent) + (await file()), 'chatkeep_origin');

      await session.stream(say('Sure?'));
      assert.deepEqual(
        sent[2].body.messages.map(({ role }) => role),
        ['user', 'assistant', 'user'],
      );
      assert.hasAllKeys(sent[2].body.messages[1], ['role', 'content']);
      assert.isAbove((await session.history()).length, 4);
    });
  }
}
