/**
 * An async function that stays pending until the test calls its `open` or `fail`. Its `reached`
 * resolves the first argument of the first call, so a test can act mid-turn without sleeping.
 */
export function newGate() {
  const arrival = Promise.withResolvers();
  const outcome = Promise.withResolvers();
  function gate(argument) {
    arrival.resolve(argument);
    return outcome.promise;
  }
  return Object.assign(gate, { reached: arrival.promise, open: outcome.resolve, fail: outcome.reject });
}
