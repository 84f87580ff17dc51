import { html, render } from 'htm/preact';
import { catalogue } from './catalogue.js';
import { modelChoice } from './model/choice.js';
import { App } from './view/app.js';

render(html`<${App} />`, document.body);
await Promise.all([catalogue.refresh(), modelChoice.start()]);
