// The page's side of SQLite, which runs in a worker.
import { turnsIn } from './rows.js';

/** With `stems`, FTS5 has its Porter stemmer. */
export async function open(name, _isSealed, stems) {
  const [worker, waiting] = [new Worker(new URL('./sqlite-worker.js', import.meta.url), { type: 'module' }), []];
  worker.onmessage = ({ data: { value, error } }) => waiting.shift()(error ? Promise.reject(new Error(error)) : value);
  const asking = (method) => (argument) =>
    new Promise((resolve) => (waiting.push(resolve), worker.postMessage([method, argument])));
  const [read, save] = [asking('read'), asking('save')];
  await asking('open')({ name, stems });
  return {
    ...Object.fromEntries(['importAll', 'list', 'search', 'remove'].map((method) => [method, asking(method)])),
    read,
    find: (query, options = {}) => asking('find')([query, options]),
    openChat: async (chat, model) => turnsIn(chat, await read(chat), save, model),
  };
}
