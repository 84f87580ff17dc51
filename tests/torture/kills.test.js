import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { describe, it } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { BROWSERS } from './browsers.js';
import { Ledger } from './ledger.js';
import { formOf, storedValue } from './page/script.js';
import { backendsOf, isLong, newRig, timeout } from './rig.js';

const KILLS = isLong ? 40 : 2;
const LATEST_KILL_MS = 2000;
const SEED = process.env.SEED ?? '1';

const LASTING = [
  { kind: 'session', name: 'session.jsonl' },
  { kind: 'service', name: 'tools.jsonl' },
  // Plain replies that outlast a checkpoint.
  { kind: 'service', name: 'slow.jsonl', pause: 60, stride: 3 },
];

/** Only a large write can be torn by a kill. */
const bulky = (life) => ({ kind: 'session', name: `bulky-${life}.jsonl`, size: 2_000_000 });

const random = (...keys) => createHash('sha256').update([SEED, ...keys].join()).digest().readUInt32BE() / 2 ** 32;

/** Gives the number of the value that is there. */
function checkValue({ text, keys }, lastResolved) {
  const number = text === null ? 0 : parseInt(text);
  assert.ok([lastResolved, lastResolved + 1].includes(number), `value ${number}, of ${text?.length} characters, is there after ${lastResolved} was set`);
  assert.ok(text === null || text === storedValue(number), `value ${number} is not whole`);
  assert.deepEqual(keys, text === null ? [] : ['value.txt']);
  return number;
}

function figuresOf(ledgers, loads) {
  const sum = (count) => ledgers.reduce((total, ledger) => total + count(ledger), 0);
  const rows = (test) => loads.flatMap((load) => load.rows).filter(test).length;
  const resolved = (kind) => sum((ledger) => (ledger.chat.kind === kind ? ledger.resolved.size : 0));
  return {
    sessionTurns: resolved('session'),
    serviceTurns: resolved('service'),
    toolRuns: sum(({ runs }) => runs.size),
    unknown: rows(({ outcome }) => outcome === 'unknown'),
    cancelled: rows(({ outcome }) => outcome === 'cancelled'),
    interrupted: rows(({ interrupted }) => interrupted),
    damagedRows: loads.flatMap(({ damage }) => damage).length,
  };
}

describe(`${KILLS} kills at random moments, and one while a tool runs,`, () => {
  for (const browser of BROWSERS) {
    for (const backend of backendsOf(browser)) {
      it(`lose nothing and repeat nothing in ${browser.name} on ${backend}`, { timeout }, async (test) => {
        const rig = await newRig(test, browser, backend);
        if (!rig) return;
        const lasting = LASTING.map((chat) => new Ledger(chat));
        const ledgers = [...lasting];
        let [value, tornWrites] = [0, 0];
        let onFact;
        rig.onFact((fact) => {
          for (const ledger of ledgers) ledger.hear(fact);
          value = Math.max(value, fact.value ?? 0);
          onFact(fact);
        });
        const killAtRandom = (life) => (fact, kill) => fact.isWorking && sleep(random(browser.name, backend, life) * LATEST_KILL_MS).then(kill);
        // The tool waits for this fact to be acknowledged, so its result is not stored yet.
        const killInTool = (fact, kill) => fact.ran && formOf(fact.ran) === 'approval' && kill();

        let tab = await rig.launch();
        for (let life = 0; life <= KILLS; life += 1) {
          const extra = life % 4 === 3 ? [new Ledger(bulky(life))] : [];
          const busy = [...lasting, ...extra];
          ledgers.push(...extra);
          const aim = life < KILLS ? killAtRandom(life) : killInTool;
          const killed = new Promise((resolve) => (onFact = (fact) => aim(fact, () => resolve(rig.kill()))));
          await Promise.race([killed, tab.run('work', { chats: busy.map(({ chat }) => chat), writer: `life${life}`, firstValue: value + 1 })]);
          onFact = () => undefined;

          tab = await rig.launch();
          value = checkValue(await tab.run('loadValue'), value);
          for (const ledger of busy) {
            const { rows, hasHiddenTail } = await tab.run('load', ledger.chat);
            ledger.check(rows);
            tornWrites += Number(hasHiddenTail);
            await tab.run('goOn', { chat: ledger.chat, id: `after${life}.0` });
            ledger.resolved.add(`after${life}.0`);
          }
        }

        const loads = [];
        for (const ledger of ledgers) {
          loads.push(await tab.run('load', ledger.chat));
          ledger.check(loads.at(-1).rows);
        }
        test.diagnostic(JSON.stringify({ ...figuresOf(ledgers, loads), values: value, tornWrites }));
      });
    }
  }
});
