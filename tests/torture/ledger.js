// What the server saw happen to a chat, and the check of what a tab then finds in it.
import assert from 'node:assert/strict';
import { idOf, serviceTurn, sessionTurn } from './page/script.js';

/** Long texts would drown the report. */
const sketch = (rows) =>
  JSON.stringify(rows.map((row) => ({ ...row, content: `${row.content.slice(0, 24)}… (${row.content.length})` })));

const isSame = (row, other) => row.role === other?.role && row.content === other.content;

/** A result that the service wrote in a tool's place has no id, and belongs to the turn before it. */
function turnsOf(rows) {
  const turns = [];
  for (const row of rows) {
    const id = row.outcome ? turns.at(-1)?.id : idOf(row.content);
    if (id !== turns.at(-1)?.id) turns.push({ id, rows: [] });
    turns.at(-1).rows.push(row);
  }
  return turns;
}

export class Ledger {
  resolved = new Set();
  runs = new Map();
  #seen = [];

  constructor(chat) {
    this.chat = chat;
  }

  hear({ chat, resolved, ran }) {
    if (chat !== this.chat.name) return;
    if (resolved) this.resolved.add(resolved);
    if (ran) this.runs.set(ran, (this.runs.get(ran) ?? 0) + 1);
  }

  /** Gives the ids of the turns, in their order. */
  check(rows) {
    const turns = turnsOf(rows);
    const ids = new Set(turns.map(({ id }) => id));
    assert.equal(ids.size, turns.length, 'a turn is there twice, or has another in its middle');
    for (const id of this.resolved) assert.ok(ids.has(id), `the resolved turn ${id} is lost`);
    for (const [id, runs] of this.runs) {
      assert.equal(runs, 1, `the tool of ${id} ran ${runs} times`);
      assert.ok(ids.has(id), `the tool of ${id} ran, and its turn is lost`);
    }
    for (const turn of turns) {
      if (this.chat.kind === 'session') this.#checkSessionTurn(turn);
      else this.#checkServiceTurn(turn, turn === turns.at(-1) && !this.resolved.has(turn.id));
    }
    assert.ok(
      this.#seen.every((row, at) => isSame(row, rows[at])),
      'rows that were seen before have changed',
    );
    this.#seen = rows;
    return [...ids];
  }

  #checkSessionTurn({ id, rows }) {
    const whole = sessionTurn(id, this.chat.size);
    assert.ok(
      rows.length === whole.length && rows.every((row, at) => isSame(row, whole[at])),
      `half a turn: ${sketch(rows)}`,
    );
  }

  /** A service saves a turn step by step, so one that was cut short is there up to some step. */
  #checkServiceTurn({ id, rows }, mayBeUnfinished) {
    const whole = serviceTurn(id, this.chat.size);
    const steps = rows.filter(({ interrupted }) => !interrupted);
    const fits = (row, at) => (row.outcome ? whole[at]?.role === 'tool' : isSame(row, whole[at]));
    assert.ok(steps.every(fits) && (mayBeUnfinished || steps.length === whole.length), `half a turn: ${sketch(rows)}`);
    for (const { content } of rows.filter(({ interrupted }) => interrupted)) {
      assert.ok(whole.at(-1).content.startsWith(content), `an interrupted reply is garbled: ${sketch(rows)}`);
    }

    const result = steps.find(({ role }) => role === 'tool');
    const outcome = result ? (result.outcome ?? 'success') : 'not yet run';
    const possible = this.runs.has(id) ? ['success', 'unknown'] : ['not yet run', 'cancelled', 'unknown'];
    assert.ok(
      possible.includes(outcome),
      `the tool of ${id} ${this.runs.has(id) ? 'ran' : 'did not run'}, but shows as ${outcome}`,
    );
    if (this.resolved.has(id)) assert.ok(!result?.outcome, `the resolved turn ${id} lost its tool's result`);
  }
}
