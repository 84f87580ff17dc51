// The page's side of SQLite, which runs in a worker.
import { turnsIn } from './rows.js';

export async function open(name) {
  const [worker, waiting] = [new Worker(new URL('./sqlite-worker.js', import.meta.url), { type: 'module' }), []];
  worker.onmessage = ({ data: { value, error } }) => waiting.shift()(error ? Promise.reject(new Error(error)) : value);
  const asking = (method) => (argument) =>
    new Promise((resolve) => (waiting.push(resolve), worker.postMessage([method, argument])));
  const [read, save] = [asking('read'), asking('save')];
  await asking('open')(name);
  return {
    ...Object.fromEntries(['importAll', 'list', 'search', 'remove'].map((method) => [method, asking(method)])),
    read,
    openChat: async (chat, model) => turnsIn(chat, await read(chat), save, model),
  };
}
