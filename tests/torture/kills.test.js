import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { describe, it } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { BROWSERS, NODE } from './browsers.js';
import { Ledger } from './ledger.js';
import { formOf, storedValue } from './page/script.js';
import { ParallelLedger } from './parallel-ledger.js';
import { backendsOf, isLong, newRig, timeout } from './rig.js';
import { killInWrite } from './tearing.js';

/** With the one in a tool, the browsers' ten stores take 21 each, and Node's two 395 each: 1,000 in all. */
const killsOf = (host) => (isLong ? (host === NODE ? 394 : 20) : 2);
/** Chats are read whole at each start, so a run goes on in new ones after this many kills. */
const KILLS_PER_CHAT = 20;
const latestKillOf = (host) => (host === NODE ? 300 : 1000);
const SEED = process.env.SEED ?? '1';

const LASTING = [
  { kind: 'session', name: 'session.jsonl' },
  { kind: 'service', name: 'tools.jsonl' },
  { kind: 'parallel', name: 'parallel.jsonl' },
  // Plain replies that outlast a checkpoint.
  { kind: 'service', name: 'slow.jsonl', pause: 60, stride: 3 },
];

/** Only a large write can be torn by a kill. */
const BULK = 4_000_000;
const bulky = (life) => ({ kind: 'session', name: `bulky-${life}.jsonl`, size: BULK });

const random = (...keys) =>
  createHash('sha256')
    .update([SEED, ...keys].join())
    .digest()
    .readUInt32BE() /
  2 ** 32;

/** Gives the number of the value that is there. */
function checkValue({ text, keys }, lastResolved) {
  const number = text === null ? 0 : parseInt(text);
  assert.ok(
    [lastResolved, lastResolved + 1].includes(number),
    `value ${number}, of ${text?.length} characters, is there after ${lastResolved} was set`,
  );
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
    parallelTurns: resolved('parallel'),
    erasures: sum(({ erased }) => erased?.size ?? 0),
    toolRuns: sum(({ runs }) => runs.size),
    unknown: rows(({ outcome }) => outcome === 'unknown'),
    cancelled: rows(({ outcome }) => outcome === 'cancelled'),
    interrupted: rows(({ interrupted }) => interrupted),
    damagedRows: loads.flatMap(({ damage }) => damage).length,
  };
}

async function torture(test, host, backend, isSealed) {
  const rig = await newRig(test, host, backend, isSealed);
  if (!rig) return;
  const [kills, ledgers] = [killsOf(host), []];
  let [value, tornWrites, lasting] = [0, 0, []];
  let onFact;
  rig.onFact((fact) => {
    for (const ledger of ledgers) ledger.hear(fact);
    value = Math.max(value, fact.value ?? 0);
    onFact(fact);
  });
  const killAtRandom = (life) => (fact, kill) =>
    fact.isWorking &&
    sleep(random(host.name, backend, life) * latestKillOf(host))
      .then(rig.kill)
      .then(kill);
  const killInLargeWrite = (fact, kill) =>
    fact.isWorking && killInWrite(rig, BULK).then((isTorn) => kill((tornWrites += Number(isTorn))));
  // The tool waits for this fact to be acknowledged, so its result is not stored yet.
  const killInTool = (fact, kill) => fact.ran && formOf(fact.ran) === 'approval' && rig.kill().then(kill);

  let tab = await rig.launch();
  for (let life = 0; life <= kills; life += 1) {
    if (life % KILLS_PER_CHAT === 0 && life < kills)
      ledgers.push(
        ...(lasting = LASTING.map(
          (chat) => new (chat.kind === 'parallel' ? ParallelLedger : Ledger)({ ...chat, name: `${life}-${chat.name}` }),
        )),
      );
    const extra = life % (host === NODE ? 10 : 4) === 1 && life < kills ? [new Ledger(bulky(life))] : [];
    const busy = [...lasting, ...extra];
    ledgers.push(...extra);
    // IndexedDB has transactions, and never tears a write.
    const aim =
      life === kills ? killInTool : extra.length > 0 && backend !== 'indexeddb' ? killInLargeWrite : killAtRandom(life);
    const killed = new Promise((resolve) => (onFact = (fact) => aim(fact, resolve)));
    await Promise.race([
      killed,
      tab.run('work', { chats: busy.map(({ chat }) => chat), writer: `life${life}`, firstValue: value + 1 }),
    ]);
    onFact = () => undefined;

    tab = await rig.launch();
    value = checkValue(await tab.run('loadValue'), value);
    for (const ledger of busy) {
      const { rows, secrets } = await tab.run('load', ledger.chat);
      ledger.check(rows, secrets);
      await tab.run('goOn', { chat: ledger.chat, id: `after${life}.0` });
      ledger.resolved.add(`after${life}.0`);
    }
    for (const ledger of extra) {
      const { rows, damage } = await tab.run('load', ledger.chat);
      ledger.check(rows);
      assert.deepEqual(damage, []);
      await tab.run('remove', ledgers.pop().chat);
    }
  }

  const loads = [];
  for (const ledger of ledgers) {
    loads.push(await tab.run('load', ledger.chat));
    ledger.check(loads.at(-1).rows, loads.at(-1).secrets);
  }
  if (isLong && backend !== 'indexeddb') assert.ok(tornWrites > 0, 'no kill tore a write');
  test.diagnostic(JSON.stringify({ kills: kills + 1, ...figuresOf(ledgers, loads), values: value, tornWrites }));
}

describe('kills at random moments, in large writes and while a tool runs', () => {
  for (const host of [...BROWSERS, NODE]) {
    for (const backend of backendsOf(host)) {
      for (const isSealed of isLong || host === NODE ? [false, true] : [false]) {
        const store = `${isSealed ? 'sealed' : 'plain'} ${backend === 'custom' ? 'files' : backend}`;
        it(`lose nothing and repeat nothing in ${host.name} on ${store}`, { timeout }, (test) =>
          torture(test, host, backend, isSealed),
        );
      }
    }
  }
});
