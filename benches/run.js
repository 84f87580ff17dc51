// Runs the named benchmarks, or all. Each is <name>/bench.js, whose `measure` resolves its figures.
// One that measures on data from elsewhere takes its folder: `recall <folder>`. Without that it is left out.
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, loadavg } from 'node:os';
import { resolve } from 'node:path';
import { inProject } from '../scripts/paths.js';
import { chartOf } from './chart.js';
import { withBrowser } from './support/browser.js';

const known = readdirSync(inProject('benches')).filter((name) => existsSync(inProject('benches', name, 'bench.js')));
const given = process.argv.slice(2);
const fromCaller = (path) => resolve(process.env.INIT_CWD ?? '', path);
const folder = given.find((name) => !known.includes(name) && existsSync(fromCaller(name)));
const chosen = given.length > 0 ? given.filter((name) => name !== folder) : known;
const unknown = chosen.find((name) => !known.includes(name));
if (unknown || chosen.length === 0) {
  console.error(`There is no benchmark named ${unknown ?? folder}. Choose from: ${known.join(', ')}.`);
  process.exit(2);
}

mkdirSync(inProject('target/bench'), { recursive: true });
const results = {};
for (const name of chosen) {
  const { measure, routes, needsFolder } = await import(`./${name}/bench.js`);
  if (needsFolder && !folder) {
    console.error(`The benchmark ${name} needs a folder of data: npm run bench -- ${name} <folder>`);
    if (given.length > 0) process.exitCode = 2;
    continue;
  }
  results[name] = await withBrowser(routes, async (page, browser) => {
    const figures = await measure(page, folder && fromCaller(folder));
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
