// llm-chat is a black box here: the same programs run on both, and what they observe is compared.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { it } from 'node:test';
import * as theirs from '@johannes.latzel/llm-chat';
import * as ours from 'chatkeep';
import { seeds } from './support/random.js';
import { runScript } from './support/script.js';

/** Each takes any value of a trace, and gives it in a form that both libraries share. */
const INTENDED = {
  'our messages have an id': (value) => (value?.origin && value.id ? { ...value, id: undefined } : value),

  "ours have a reply's model and finish reason, and a result's tool": (value) =>
    value?.origin && value.role ? { ...value, finishReason: undefined, model: undefined, name: undefined } : value,

  "a hook's edit to the arguments is stored with the call": (value) =>
    typeof value?.arguments === 'string'
      ? { ...value, arguments: value.arguments.replace(/,?"edited":\d+/, '') }
      : value,

  "our tool hooks are also told their call's id": (value) =>
    Array.isArray(value) && /^hook \d/.test(value[0]) && value.at(-1)?.callId ? value.slice(0, -1) : value,

  'the error for an unknown tool has our wording': (value) =>
    typeof value === 'string' && /^(?!\{).*\bmissing\b./.test(`${value} `) && value !== 'missing'
      ? 'unknown tool'
      : value,

  'an empty part of the prompt leaves no blank line': (value) =>
    ['system', 'developer'].includes(value?.role) ? { ...value, content: value.content.replace(/^\n+/, '') } : value,

  "a call's chained results are one message on the wire"(value) {
    if (!value?.stream) return value;
    const messages = [];
    for (const message of value.messages) {
      if (message.role === 'tool' && message.tool_call_id === messages.at(-1).tool_call_id)
        messages.at(-1).content += `\n${message.content}`;
      else messages.push({ ...message });
    }
    return { ...value, messages };
  },

  'reasoning goes back to the endpoint that gave it': (value) =>
    value?.role ? { ...value, reasoning_content: undefined } : value,
};

/** Times and made-up ids differ between any two runs. */
function steady(key, value) {
  if (key === 'createdAt' || key === 'timestamp') return Number.isFinite(Date.parse(value));
  return typeof value === 'string' ? value.replace(/^(\w+)-\d{13}-\w+$/, '$1-injected') : value;
}

it('random programs observe the same as on llm-chat, but for the intended differences', async (test) => {
  const directory = mkdtempSync(join(tmpdir(), 'chatkeep-hooks-'));
  test.after(() => rmSync(directory, { recursive: true }));
  test.mock.method(console, 'error', () => {});
  const { mock } = test.mock.method(console, 'info', () => {});
  const needed = new Set();

  function comparable(trace) {
    const level = (value, [name, change]) => {
      const changed = change(value);
      if (changed !== value && JSON.stringify(changed) !== JSON.stringify(value)) needed.add(name);
      return changed;
    };
    return JSON.parse(
      JSON.stringify(trace, (key, value) => Object.entries(INTENDED).reduce(level, steady(key, value))),
    );
  }

  const counts = { scripts: 0, observations: 0, requests: 0 };
  for (const seed of seeds(200)) {
    const run = async (library) =>
      comparable(await runScript(library, seed, directory, (listener) => mock.mockImplementation(listener)));
    const [expected, actual] = [await run(theirs), await run(ours)];
    expected.forEach((entry, at) => assert.deepEqual({ seed, at, entry: actual[at] }, { seed, at, entry }));
    assert.equal(actual.length, expected.length, `seed ${seed}`);
    counts.scripts += 1;
    counts.observations += actual.length;
    counts.requests += actual.filter(([what]) => what === 'request').length;
  }
  assert.deepEqual([...needed].sort(), Object.keys(INTENDED).sort(), 'every listed difference is a real one');
  test.diagnostic(JSON.stringify(counts));
});
