import { html, render } from 'htm/preact';
import { lock } from './lock.js';
import { guardClicks } from './view/click-guard.js';
import { keepFieldsUnsaved } from './view/unsaved-fields.js';
import { keepFocus } from './view/focus.js';
import { Unlock } from './view/unlock.js';

guardClicks();
keepFieldsUnsaved();
keepFocus();

// Everything else reads the store, so it is loaded only once that is open.
const failure = await lock.open().then(
  () => undefined,
  (/** @type {unknown} */ error) => error,
);
if (failure)
  await new Promise((resolve) => render(html`<${Unlock} failure=${failure} onOpen=${resolve} />`, document.body));
await import('./start.js');

// Without it the app still works, though not offline.
navigator.serviceWorker?.register('service-worker.js').catch(console.warn);
