import assert from 'node:assert/strict';

/** Runs the mocha suite served at `path` in `page`, and reports each result as a subtest of `test`. */
export async function runInPage(test, page, path) {
  await page.addScriptTag({ url: '/node_modules/mocha/mocha.js' });
  const results = await page.evaluate(async (suite) => {
    const { runSuite } = await import('/tests/support/page/run-suite.js');
    return runSuite(suite);
  }, path);

  assert.notEqual(results.length, 0, `${path} ran no tests`);
  for (const { title, failure } of results) {
    await test.test(title, () => {
      // The stack that matters is the page's, not this one.
      if (failure) throw Object.assign(new Error(failure), { stack: failure });
    });
  }
}
