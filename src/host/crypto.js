/**
 * Runs AES-GCM on many pieces, for one crossing of the wasm boundary. Each piece in `packed` is its context,
 * its nonce and its bytes. Each outcome is a byte that says whether it is authentic, and then its bytes.
 * @param {CryptoKey} key
 * @param {boolean} encrypts
 * @param {Uint8Array<ArrayBuffer>} packed
 * @param {Uint32Array} lengths Of each piece's context and bytes.
 */
export async function crypt(key, encrypts, packed, lengths) {
  const [NONCE, TAG] = [12, 16];
  let [read, written] = [0, 0];
  const take = (/** @type {number} */ length) => packed.subarray(read, (read += length));
  const outcomes = new Uint8Array(packed.length + lengths.length * TAG);
  const jobs = [];
  for (let at = 0; at < lengths.length; at += 2) {
    const algorithm = { name: 'AES-GCM', additionalData: take(lengths[at]), iv: take(NONCE) };
    const [bytes, start] = [take(lengths[at + 1]), written];
    written += 1 + bytes.length + (encrypts ? TAG : -TAG);
    const keep = (/** @type {ArrayBuffer} */ result) => {
      outcomes[start] = 1;
      outcomes.set(new Uint8Array(result), start + 1);
    };
    const refuse = (/** @type {Error} */ error) => {
      if (encrypts || error.name !== 'OperationError') throw error;
    };
    jobs.push(crypto.subtle[encrypts ? 'encrypt' : 'decrypt'](algorithm, key, bytes).then(keep, refuse));
  }
  await Promise.all(jobs);
  return outcomes.subarray(0, written);
}

/** @param {Uint8Array<ArrayBuffer>} raw */
export const importCipher = async (raw) => crypto.subtle.importKey('raw', raw, 'AES-GCM', false, ['encrypt', 'decrypt']);

/** @param {Uint8Array<ArrayBuffer>} raw */
export const importMac = async (raw) => crypto.subtle.importKey('raw', raw, { name: 'HMAC', hash: 'SHA-256' }, false, ['sign']);

/** @type {(key: CryptoKey, bytes: Uint8Array<ArrayBuffer>) => Promise<Uint8Array>} */
export const sign = async (key, bytes) => new Uint8Array(await crypto.subtle.sign('HMAC', key, bytes));

/** @type {(passphrase: string, salt: Uint8Array<ArrayBuffer>, iterations: number) => Promise<CryptoKey>} */
export async function derive(passphrase, salt, iterations) {
  // Keyboards differ in how they spell an accented letter.
  const base = await crypto.subtle.importKey('raw', new TextEncoder().encode(passphrase.normalize('NFC')), 'PBKDF2', false, ['deriveKey']);
  return crypto.subtle.deriveKey({ name: 'PBKDF2', hash: 'SHA-256', salt, iterations }, base, { name: 'AES-GCM', length: 256 }, false, ['encrypt', 'decrypt']);
}

/** @param {number} length */
export function random(length) {
  const [bytes, MOST_AT_ONCE] = [new Uint8Array(length), 65536];
  for (let at = 0; at < length; at += MOST_AT_ONCE) crypto.getRandomValues(bytes.subarray(at, at + MOST_AT_ONCE));
  return bytes;
}

/** @param {Partial<CryptoKey> | null | undefined} key */
export const isCipherKey = (key) => key?.algorithm?.name === 'AES-GCM' && !!key.usages?.includes('encrypt') && key.usages.includes('decrypt');
