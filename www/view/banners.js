import { html } from 'htm/preact';
import { catalogue, titleOf } from '../catalogue.js';
import { titleOfDraft } from '../draft.js';
import { drafts } from '../drafts.js';
import { exporter } from '../exporter.js';
import { importer } from '../importer.js';
import { navigation } from '../navigation.js';
import { notices } from '../notices.js';
import { trash } from '../trash.js';
import { IconButton } from './buttons.js';
import { Working } from './form-end.js';
import { useForm } from './use-form.js';
import { useObserved } from './use-observed.js';

/** @param {{ files: File[] }} props */
function BackupPassphrase({ files }) {
  const form = useForm({ passphrase: '' });
  return html`<form class="with-button" onSubmit=${form.handler('Opening…', () => importer.add(files, form.fields.passphrase))}>
    <label>The backup's passphrase <input type="password" required ...${form.bound('passphrase')} /></label>
    <button class="primary">Open</button>
  </form>`;
}

/** @param {{ name: string }} props */
function Deleted({ name }) {
  const chat = catalogue.find(name);
  function undo() {
    trash.undo(name);
    navigation.go(name);
  }
  return html`<div class="banner">
    <p>Deleted “<bdi>${chat ? titleOf(chat) : titleOfDraft(drafts.get(name))}</bdi>”.</p>
    <button type="button" onClick=${undo}>Undo</button>
  </div>`;
}

/** @param {{ children: unknown }} props */
export function Banners({ children }) {
  for (const source of [exporter, importer, notices]) useObserved(source);
  const { progress, outcome } = importer;
  const exported = exporter.progress;
  return html`<div class="column banners">
    ${
      notices.problem &&
      html`<div class="banner problem">
      <p role="alert">${notices.problem}</p>
      <${IconButton} icon="close" label="Dismiss" onClick=${notices.dismiss} />
    </div>`
    }
    ${children}
    <div aria-live="polite">${[...notices.work].map(({ text }) => html`<${Working} text=${text} />`)}</div>
    ${
      progress &&
      html`<div class="banner">
      <label>Importing ${progress.file}${progress.isWaiting ? ' in a moment, when the deletion is final or undone' : `: ${progress.imported} so far`} <progress max=${progress.total || 1} value=${progress.loaded} /></label>
      <button type="button" onClick=${importer.cancel}>Cancel import</button>
    </div>`
    }
    ${
      exported &&
      html`<div class="banner">
      <label>Exporting${exported.total > 0 ? `: ${exported.loaded} of ${exported.total} chats` : '…'} <progress max=${exported.total || 1} value=${exported.loaded} /></label>
      <button type="button" onClick=${exporter.cancel}>Cancel export</button>
    </div>`
    }
    <div aria-live="polite">${trash.names.map((name) => html`<${Deleted} key=${name} name=${name} />`)}</div>
    <div id="imported" aria-live="polite">
      ${
        outcome &&
        html`<div class="banner">
        <div>
          <p>${outcome.summary}</p>
          ${outcome.problems.length > 0 && html`<p class="reasons" tabindex="0">${outcome.problems.join('\n')}</p>`}
          ${outcome.locked.length > 0 && html`<${BackupPassphrase} files=${outcome.locked} />`}
        </div>
        <${IconButton} icon="close" label="Dismiss the import report" onClick=${importer.dismiss} />
      </div>`
      }
    </div>
    <p id="spoken" class="unseen" aria-live="polite">${notices.spoken}</p>
  </div>`;
}
