// Runs the named benchmarks, or all. Each is <name>/bench.js, whose `measure` resolves its figures.
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, loadavg } from 'node:os';
import { inProject } from '../scripts/paths.js';
import { chartOf } from './chart.js';
import { withBrowser } from './support/browser.js';

const known = readdirSync(inProject('benches')).filter((name) => existsSync(inProject('benches', name, 'bench.js')));
const chosen = process.argv.length > 2 ? process.argv.slice(2) : known;
const unknown = chosen.find((name) => !known.includes(name));
if (unknown) {
  console.error(`There is no benchmark named ${unknown}. Choose from: ${known.join(', ')}.`);
  process.exit(2);
}

mkdirSync(inProject('target/bench'), { recursive: true });
const results = {};
for (const name of chosen) {
  const { measure, routes } = await import(`./${name}/bench.js`);
  results[name] = await withBrowser(routes, async (page, browser) => {
    const figures = await measure(page);
    return {
      machine: { browser, cpu: cpus()[0]?.model, cores: availableParallelism(), load: loadavg()[0] },
      ...figures,
    };
  });
  const text = `${JSON.stringify(results[name], null, 2)}\n`;
  writeFileSync(inProject('target/bench', `${name}.json`), text);
  console.log(name, text);
}
if (results.peers && results.download && !process.env.CONTENDERS)
  writeFileSync(inProject('docs/performance.svg'), chartOf(results));
