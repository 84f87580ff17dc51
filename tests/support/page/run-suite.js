/** Runs the mocha suite at `url`, and resolves one `{ title, failure? }` per result. */
export async function runSuite(url) {
  const { mocha } = globalThis;
  // Results go to Node, so the reporter has nothing to do. The time limit only ends a hang.
  mocha.setup({ ui: 'bdd', reporter: class {}, timeout: 30_000, forbidOnly: true });
  await import(url);

  const results = [];
  const record = (test, failure) => results.push({ title: test.fullTitle(), failure });
  await new Promise((resolve) => {
    mocha
      .run(resolve)
      .on('pass', (test) => record(test))
      .on('pending', (test) => record(test, 'The test was skipped.'))
      .on('fail', (test, error) => record(test, explain(error)));
  });
  return results;
}

function explain(error) {
  const summary = error.stack ?? String(error);
  if (!error.showDiff) return summary;
  return `${summary}\nactual:   ${preview(error.actual)}\nexpected: ${preview(error.expected)}`;
}

function preview(value) {
  try {
    return String(JSON.stringify(value)).slice(0, 2000);
  } catch {
    return '(not JSON)';
  }
}
