/**
 * Runs `job` one at a time. Calls made during a run share the next, so each resolves after a run that began later.
 * @param {() => Promise<void>} job
 */
export function coalesce(job) {
  let running = Promise.resolve();
  /** @type {Promise<void> | undefined} */
  let next;
  const start = () => {
    next = undefined;
    return (running = job());
  };
  return () => (next ??= running.then(start, start));
}
