// As ledger.js, for the chat of page/parallel-chat.js.
import assert from 'node:assert/strict';
import { PARTS, answer, idOf, question, secret } from './page/script.js';

export class ParallelLedger {
  resolved = new Set();
  runs = new Set();
  /** The turns whose round was being erased. It is gone for certain once the turn has resolved. */
  erased = new Set();
  /** The calls that the app was asked to answer. No kill may cancel them. */
  #shown = new Set();
  #repeats = [];

  constructor(chat) {
    this.chat = chat;
  }

  hear({ chat, resolved, started, shown, erasing }) {
    if (chat !== this.chat.name) return;
    if (resolved) this.resolved.add(resolved);
    if (shown) this.#shown.add(shown);
    if (erasing) this.erased.add(erasing);
    if (this.runs.has(started)) this.#repeats.push(started);
    if (started) this.runs.add(started);
  }

  check(rows, secrets) {
    assert.deepEqual(this.#repeats, [], 'a call ran twice');
    const starts = rows.flatMap(({ role }, at) => (role === 'user' ? [at] : []));
    const turns = new Map(starts.map((start, at) => [idOf(rows[start].content), rows.slice(start, starts[at + 1])]));
    assert.equal(turns.size, starts.length, 'a turn is there twice');
    for (const id of [...this.resolved, ...[...this.runs].map((run) => run.split('/')[0])])
      assert.ok(turns.has(id), `the turn ${id} is lost`);
    for (const [id, turn] of turns)
      this.#checkTurn(
        id,
        turn.filter(({ interrupted }) => !interrupted),
        secrets.includes(id),
      );
  }

  #checkTurn(id, rows, hasSecret) {
    const [texts, isResolved] = [rows.map(({ content }) => content), this.resolved.has(id)];
    if (this.erased.has(id) && (isResolved || rows.length === 2)) {
      assert.deepEqual(
        [texts, hasSecret],
        [[question(id), answer(id)], false],
        `something of the erased round of ${id} is left`,
      );
      return;
    }
    const results = rows.filter(({ role }) => role === 'tool');
    if (isResolved || this.erased.has(id)) {
      assert.ok(hasSecret, `the file lacks the round of ${id}`);
      assert.deepEqual(
        texts.toSorted(),
        [question(id), answer(id), ...['calling', ...PARTS].map((part) => secret(id, part))].sort(),
        `the turn ${id} is not whole`,
      );
    }
    assert.equal(new Set(results.map(({ callId }) => callId)).size, results.length, `a call of ${id} has two results`);
    for (const { callId, content, outcome = 'success' } of results) {
      const part = callId.split('/')[1];
      const possible = this.#shown.has(callId)
        ? ['success']
        : this.runs.has(callId)
          ? ['success', 'unknown']
          : ['cancelled', 'unknown'];
      assert.ok(possible.includes(outcome), `the call ${callId} shows as ${outcome}`);
      if (outcome === 'success') assert.equal(content, secret(id, part));
    }
  }
}
