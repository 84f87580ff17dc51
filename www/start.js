import { html, render } from 'htm/preact';
import { catalogue } from './catalogue.js';
import { drafts } from './drafts.js';
import { liveTurns } from './live-turns.js';
import { modelChoice } from './model/choice.js';
import { notices } from './notices.js';
import { secrets } from './secrets.js';
import { syncing } from './syncing.js';

await Promise.all([drafts.load(), liveTurns.load(), secrets.load(), modelChoice.load(), syncing.load()]).catch(
  notices.report,
);
// Navigation opens a chat at once, which needs the above.
const { App } = await import('./view/app.js');
render(html`<${App} />`, document.body);
catalogue.refresh();
modelChoice.watchOffer();
syncing.follow();
