// Changes to the page that are undone after each mocha test.

const undo = [];

afterEach(() => {
  while (undo.length > 0) undo.pop()();
});

export function afterThisTest(action) {
  undo.push(action);
}

export function stub(object, key, value) {
  const original = Object.getOwnPropertyDescriptor(object, key);
  Object.defineProperty(object, key, { value, configurable: true, writable: true });
  afterThisTest(() => {
    if (original) Object.defineProperty(object, key, original);
    else delete object[key];
  });
}

/** Stops `Date.now()` at the returned object's `now`. */
export function stubClock(now) {
  const clock = { now };
  stub(Date, 'now', () => clock.now);
  return clock;
}
