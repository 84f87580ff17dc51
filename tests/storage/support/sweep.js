import assert from 'node:assert/strict';

/** Runs `check` on what each stop leaves, and gives their number. */
export async function sweep(start, kills, operate, check) {
  for (let step = 0; ; step += 1) {
    const backend = start.restarted();
    const run = await operate(backend);
    let isStruck = false;
    const struck = backend.planFault(step, kills).then(() => (isStruck = true));
    const outcome = run().then(
      () => 'resolved',
      () => 'rejected',
    );
    const ended = await (kills ? Promise.race([outcome, struck]) : outcome);
    if (!isStruck) return (assert.equal(ended, 'resolved'), step);
    await check(backend.restarted(), ended === 'resolved').catch((cause) =>
      assert.fail(`at change ${step}: ${cause.stack}`),
    );
  }
}
