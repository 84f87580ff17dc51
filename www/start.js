import { html, render } from 'htm/preact';
import { catalogue } from './catalogue.js';
import { drafts } from './drafts.js';
import { modelChoice } from './model/choice.js';
import { moveEarlierSettings } from './model/earlier-settings.js';
import { notices } from './notices.js';
import { secrets } from './secrets.js';
import { storageUse } from './storage-use.js';
import { syncing } from './syncing.js';

async function loadModels() {
  await secrets.load();
  await moveEarlierSettings();
  await modelChoice.load();
}

await Promise.all([drafts.load(), loadModels(), syncing.load()].map((loading) => loading.catch(notices.report)));
// Navigation opens a chat at once, which needs the above.
const { App } = await import('./view/app.js');
render(html`<${App} />`, document.body);
modelChoice.watchOffer();
catalogue.subscribe(storageUse.count);
// Sync may delete a chat, whose setup must be known by then to go with its draft.
await catalogue.refresh();
syncing.follow();
