import { html } from 'htm/preact';
import { importer } from '../importer.js';
import { notices } from '../notices.js';
import { IconButton } from './buttons.js';
import { useObserved } from './use-observed.js';

export function Banners() {
  useObserved(importer);
  useObserved(notices);
  const { progress, outcome } = importer;
  return html`<div class="column banners">
    ${notices.problem && html`<div class="banner problem">
      <p role="alert">${notices.problem}</p>
      <${IconButton} icon="close" label="Dismiss" onClick=${notices.dismiss} />
    </div>`}
    ${progress && html`<div class="banner">
      <label>Importing ${progress.file}: ${progress.imported} so far <progress max=${progress.total || 1} value=${progress.loaded} /></label>
      <button type="button" onClick=${importer.cancel}>Cancel import</button>
    </div>`}
    <div id="imported" aria-live="polite">
      ${outcome && html`<div class="banner">
        <div>
          <p>${outcome.summary}</p>
          ${outcome.problems.length > 0 && html`<p class="reasons" tabindex="0">${outcome.problems.join('\n')}</p>`}
        </div>
        <${IconButton} icon="close" label="Dismiss the import report" onClick=${importer.dismiss} />
      </div>`}
    </div>
    <p id="spoken" class="unseen" aria-live="polite">${notices.spoken}</p>
  </div>`;
}
