import { html } from 'htm/preact';
import { useState } from 'preact/hooks';
import { originOf } from '../model/endpoint.js';
import { syncing } from '../syncing.js';
import { Discard, FormEnd } from './form-end.js';
import { NewPassphrase, PassphraseAgain, Remember, confirmed } from './passphrase-fields.js';
import { useForm } from './use-form.js';

/**
 * The bucket that the fields name. A mistake is told in the form's own words.
 * @param {import('../syncing.js').Bucket} fields
 */
function bucketOf(fields) {
  const [endpoint, bucket, prefix] = [fields.endpoint.trim(), fields.bucket.trim(), fields.prefix.trim()];
  if (!originOf(endpoint)) throw new Error('The Endpoint must start with http:// or https://.');
  if (!/^[\w.-]+$/.test(bucket)) throw new Error('Bucket takes only the name of the bucket, with no slash or space.');
  if (/(^|\/)\.\.?(\/|$)/.test(prefix)) throw new Error('The Folder cannot have “.” or “..” between its slashes.');
  return { endpoint, bucket, region: fields.region.trim(), prefix };
}

/**
 * The bucket and its credentials.
 * @param {{ status: unknown, children: unknown }} props
 * `children` are further controls, which go after the fields.
 */
export function SyncForm({ status, children }) {
  const { accessKeyId = '', secretAccessKey = '', passphrase = '' } = syncing.credentials ?? {};
  const place = syncing.bucket ?? { endpoint: '', bucket: '', region: '', prefix: '' };
  const saved = {
    ...place,
    accessKeyId,
    secretAccessKey,
    passphrase,
    again: '',
    recoveryKey: '',
    remember: syncing.isRemembered,
  };
  const form = useForm(saved, 'sync');
  const { fields, bound } = form;
  const [isRecovering, setRecovering] = useState(false);
  /** The settings for which the bucket's folder was found unused. */
  const [unused, setUnused] = useState('');
  const address = JSON.stringify([fields.endpoint, fields.bucket, fields.prefix]);

  async function save() {
    const bucket = bucketOf(fields);
    const keys = { accessKeyId: fields.accessKeyId.trim(), secretAccessKey: fields.secretAccessKey.trim() };
    if (!/^[!-~]+$/.test(keys.accessKeyId + keys.secretAccessKey))
      throw new Error('One of the two keys has a character that no key has. Copy them again.');
    const isUnused = await syncing.isUnused(bucket, keys);
    if (isUnused && isRecovering)
      throw new Error('No device has synced to this folder. Check the bucket and the folder.');
    if (isUnused && unused !== address) {
      setUnused(address);
      return 'No device has synced to this folder yet. If you meant to join your other devices, check the bucket and the folder. Otherwise type the passphrase again, and save.';
    }
    const credentials = { ...keys, passphrase: isUnused || isRecovering ? confirmed(fields) : fields.passphrase };
    if (isRecovering) await syncing.recover(bucket, credentials, fields.remember, fields.recoveryKey);
    else await syncing.turnOn(bucket, credentials, fields.remember);
    setUnused('');
    setRecovering(false);
    return form.reset();
  }

  return html`<form onSubmit=${form.handler('Reaching the bucket…', save)}>
    <label>Endpoint <input type="url" placeholder="https://s3.example.com" required ...${bound('endpoint')} /></label>
    <div class="pair">
      <label>Bucket <input required autocapitalize="off" ...${bound('bucket')} /></label>
      <label>Region <input placeholder="Optional" autocapitalize="off" ...${bound('region')} /></label>
    </div>
    <label>Folder in the bucket (optional) <input autocapitalize="off" ...${bound('prefix')} /></label>
    <div class="pair">
      <label>Access key <input required autocapitalize="off" ...${bound('accessKeyId')} /></label>
      <label>Secret key <input type="password" required ...${bound('secretAccessKey')} /></label>
    </div>
    ${
      isRecovering
        ? html`<label>Recovery key <input required autocapitalize="off" spellcheck=${false} ...${bound('recoveryKey')} /></label>
          <${NewPassphrase} form=${form} label="New sync passphrase" />`
        : html`<label>Sync passphrase <input type="password" required ...${bound('passphrase')} /></label>
          ${unused === address && html`<${PassphraseAgain} form=${form} takesFocus />`}`
    }
    <${Remember} label="Remember the keys and the sync passphrase" ...${bound('remember')} />
    <div class="buttons start">
      ${!syncing.isConnected && html`<button type="button" class="link" onClick=${() => setRecovering(!isRecovering)}>${isRecovering ? 'Use the passphrase' : 'Use a recovery key'}</button>`}
      <${Discard} form=${form} />
    </div>
    ${children}
    <${FormEnd} form=${form} note=${status}>
      ${syncing.mustMove && html`<button type="button" onClick=${form.handler('Starting…', () => syncing.move())}>Send my chats here</button>`}
      ${syncing.credentials && html`<button type="button" onClick=${form.handler('Syncing now…', syncing.now)}>Sync now</button>`}
      <button class="primary">Save and sync</button>
    <//>
  </form>`;
}
