import { html } from 'htm/preact';
import { syncing } from '../syncing.js';
import { Dialog } from './dialog.js';
import { Remember } from './lock-settings.js';
import { useForm } from './use-form.js';
import { useObserved } from './use-observed.js';

/** @param {{ onClose: () => void }} props */
export function SyncSettings({ onClose }) {
  useObserved(syncing);
  const form = useForm({
    ...(syncing.bucket ?? { endpoint: '', bucket: '', region: '', prefix: '' }),
    ...(syncing.credentials ?? { accessKeyId: '', secretAccessKey: '', passphrase: '' }),
    remember: syncing.isRemembered,
  });
  const { bound } = form;
  function save() {
    const { endpoint, bucket, region, prefix, accessKeyId, secretAccessKey, passphrase, remember } = form.fields;
    return syncing.turnOn(
      { endpoint, bucket: bucket.trim(), region: region.trim(), prefix },
      { accessKeyId: accessKeyId.trim(), secretAccessKey: secretAccessKey.trim(), passphrase },
      remember,
    );
  }
  return html`<${Dialog} title="Sync" onClose=${onClose}>
    <p class="hint">Your devices exchange chats through an S3 bucket of your own. Everything is encrypted with the sync passphrase before it leaves, so enter the same one on each.</p>
    <form onSubmit=${form.handler(save)}>
      <label>Endpoint <input type="url" placeholder="https://s3.example.com" required ...${bound('endpoint')} /></label>
      <div class="pair">
        <label>Bucket <input required autocapitalize="off" ...${bound('bucket')} /></label>
        <label>Region <input placeholder="Optional" autocapitalize="off" ...${bound('region')} /></label>
      </div>
      <label>Folder in the bucket (optional) <input autocapitalize="off" ...${bound('prefix')} /></label>
      <div class="pair">
        <label>Access key <input required autocomplete="off" autocapitalize="off" ...${bound('accessKeyId')} /></label>
        <label>Secret key <input type="password" required autocomplete="off" ...${bound('secretAccessKey')} /></label>
      </div>
      <label>Sync passphrase <input type="password" required autocomplete="off" ...${bound('passphrase')} /></label>
      <${Remember} label="Remember the keys and the sync passphrase" ...${bound('remember')} />
      ${form.failure}
      <p class="banner ${syncing.problem ? 'problem' : ''}" aria-live="polite">${syncing.status}${syncing.problem && `\n${syncing.problem}`}</p>
      <div class="buttons">
        ${syncing.bucket && html`<button type="button" onClick=${form.handler(() => syncing.turnOff())}>Turn off</button>`}
        ${syncing.mustMove && html`<button type="button" onClick=${syncing.move}>Send my chats here</button>`}
        ${syncing.credentials && html`<button type="button" onClick=${syncing.now}>Sync now</button>`}
        <button class="primary">Save and sync</button>
      </div>
    </form>
  <//>`;
}
