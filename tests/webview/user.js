// Runs in the example's page, as its user. It talks to the test by the page's only way out.
import { nativeFetch } from './native-fetch.js';

const tell = async (report) => (await nativeFetch('', { body: JSON.stringify({ report }) })).json();
const shown = () => [...document.querySelectorAll('li')].map((item) => item.textContent);
const [note, input, button] = ['p', 'input', 'button'].map((name) => document.querySelector(name));

async function until(condition) {
  while (!condition()) await new Promise((resolve) => setTimeout(resolve, 20));
}

addEventListener('error', ({ message }) => tell({ error: message }));
addEventListener('unhandledrejection', ({ reason }) => tell({ error: String(reason) }));

await until(() => !button.disabled);
let order = await tell({ shown: shown(), isSecureContext });
for (;;) {
  if (order.type) {
    input.value = order.type;
    button.click();
  }
  await until(() => shown().at(-1) === order.until && note.textContent === order.status);
  order = await tell({ shown: shown() });
}
