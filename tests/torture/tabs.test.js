import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { BROWSERS } from './browsers.js';
import { Ledger } from './ledger.js';
import { idOf } from './page/script.js';
import { isLong, newRig, timeout } from './rig.js';

const TABS = 4;
const TURNS = isLong ? 250 : 10;

/** A service's turns call a tool every other time. A session's are plain, since its tool results may come apart. */
function idsOf(kind, tab) {
  return Array.from({ length: TURNS }, (_, turn) => `tab${tab}.${turn * 3 + (kind === 'service' ? turn % 2 : 0)}`);
}

async function takeTurnsAtOnce(tabs, ledger) {
  const { chat } = ledger;
  for (const tab of tabs) await tab.run('keep', chat);
  const outcomes = await Promise.all(tabs.map((tab, at) => tab.run('takeTurns', idsOf(chat.kind, at))));
  for (const [at, { message }] of outcomes.entries()) {
    assert.equal(message, undefined);
    for (const id of idsOf(chat.kind, at)) ledger.resolved.add(id);
  }

  const { rows, damage } = await tabs[0].run('load', chat);
  const order = ledger.check(rows);
  assert.equal(order.length, TABS * TURNS);
  assert.deepEqual(damage, []);
  const lastRowOf = new Map(rows.map(({ content }, at) => [idOf(content), at]));
  for (const [at, tab] of tabs.entries()) {
    const ids = idsOf(chat.kind, at);
    assert.deepEqual(
      order.filter((id) => ids.includes(id)),
      ids,
    );
    assert.deepEqual(
      outcomes[at].contexts,
      ids.map((id) => lastRowOf.get(id)),
      'a request lacked an earlier turn',
    );
    assert.deepEqual(await tab.run('shown', rows.length), rows);
  }
  const writers = order.map((id) => id.split('.')[0]);
  const handovers = writers.filter((writer, at) => at > 0 && writer !== writers[at - 1]).length;
  assert.ok(handovers >= TABS, 'the tabs ran one after another, which tests nothing');
  return { kind: chat.kind, turns: order.length, handovers, toolRuns: ledger.runs.size };
}

describe(`${TABS} tabs with ${TURNS} turns each on one chat`, () => {
  for (const browser of BROWSERS) {
    it(`give whole turns in one order in ${browser.name} on ${browser.backends[0]}`, { timeout }, async (test) => {
      const rig = await newRig(test, browser, browser.backends[0]);
      if (!rig) return;
      const tabs = [await rig.launch()];
      while (tabs.length < TABS) tabs.push(await tabs[0].openTab());
      for (const kind of ['session', 'service']) {
        await test.test(`for a ${kind}`, async (part) => {
          const ledger = new Ledger({ kind, name: `${kind}.jsonl` });
          rig.onFact((fact) => ledger.hear(fact));
          part.diagnostic(JSON.stringify(await takeTurnsAtOnce(tabs, ledger)));
        });
      }
    });
  }
});
