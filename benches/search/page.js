// Asks chatkeep and SQLite's FTS5 the same things, in turn.
import { check } from '../support/check.js';
import { median, rounded } from '../support/figures.js';

let stores;

/** Imports the export at `url` into a new store of each contender. */
export async function load(url) {
  const [blob, name] = [await (await fetch(url)).blob(), url.replace(/\W/g, '-').slice(1)];
  stores = {};
  for (const [contender, code] of Object.entries({ chatkeep: 'slim', sqlite: 'sqlite' })) {
    stores[contender] = await (await import(`/app/${code}.js`)).open(name, false, true);
    await stores[contender].importAll(blob);
    await stores[contender].find('warm');
  }
}

export const sortIntoProjects = (count) => stores.chatkeep.sortIntoProjects(count);

/** The times of the messages that each contender finds for each query. */
export async function found(queries, options) {
  const times = { chatkeep: [], sqlite: [] };
  for (const query of queries) {
    for (const [name, all] of Object.entries(times))
      all.push((await stores[name].find(query, options)).map((hit) => hit.createdAt));
  }
  return times;
}

/** The median and the longest time of each contender, and for how many of the queries it was the quickest. */
export async function timed(queries, options, contenders = Object.keys(stores), method = 'find') {
  const times = contenders.map(() => []);
  for (const query of queries) {
    for (const [at, name] of contenders.entries()) {
      await new Promise((resolve) => setTimeout(resolve, 20));
      const start = performance.now();
      const hits = await stores[name][method](query, options);
      times[at].push(performance.now() - start);
      check(hits.length > 0, `${name}'s hits for ${query}`);
    }
  }
  const figuresOf = (own) => ({
    medianMs: rounded(median(own)),
    longestMs: rounded(Math.max(...own)),
    quickest: own.filter((time, at) => times.every((other) => time <= other[at])).length,
  });
  return Object.fromEntries(contenders.map((name, at) => [name, figuresOf(times[at])]));
}
