/**
 * Runs AES-GCM on one piece. Resolves undefined for one that is not authentic. The arguments are views of wasm memory,
 * and WebCrypto copies `bytes` before this returns.
 * @param {CryptoKey} key
 * @param {boolean} encrypts
 * @param {Uint8Array<ArrayBuffer>} additionalData
 * @param {Uint8Array<ArrayBuffer>} iv
 * @param {Uint8Array<ArrayBuffer>} bytes
 */
export async function crypt(key, encrypts, additionalData, iv, bytes) {
  try {
    return new Uint8Array(
      await crypto.subtle[encrypts ? 'encrypt' : 'decrypt'](
        { name: 'AES-GCM', additionalData: additionalData.slice(), iv: iv.slice() },
        key,
        bytes,
      ),
    );
  } catch (error) {
    if (encrypts || /** @type {Error} */ (error).name !== 'OperationError') throw error;
    return undefined;
  }
}

/** @param {Uint8Array<ArrayBuffer>} raw */
export const importCipher = async (raw) =>
  crypto.subtle.importKey('raw', raw, 'AES-GCM', false, ['encrypt', 'decrypt']);

/** @param {Uint8Array<ArrayBuffer>} raw */
export const importMac = async (raw) =>
  crypto.subtle.importKey('raw', raw, { name: 'HMAC', hash: 'SHA-256' }, false, ['sign']);

/** @type {(key: CryptoKey, bytes: Uint8Array<ArrayBuffer>) => Promise<Uint8Array>} */
export const sign = async (key, bytes) => new Uint8Array(await crypto.subtle.sign('HMAC', key, bytes));

/** @type {(passphrase: string, salt: Uint8Array<ArrayBuffer>, iterations: number) => Promise<CryptoKey>} */
export async function derive(passphrase, salt, iterations) {
  // Keyboards differ in how they spell an accented letter.
  const base = await crypto.subtle.importKey(
    'raw',
    new TextEncoder().encode(passphrase.normalize('NFC')),
    'PBKDF2',
    false,
    ['deriveKey'],
  );
  return crypto.subtle.deriveKey(
    { name: 'PBKDF2', hash: 'SHA-256', salt, iterations },
    base,
    { name: 'AES-GCM', length: 256 },
    false,
    ['encrypt', 'decrypt'],
  );
}

/** @param {number} length */
export function random(length) {
  const [bytes, MOST_AT_ONCE] = [new Uint8Array(length), 65536];
  for (let at = 0; at < length; at += MOST_AT_ONCE) crypto.getRandomValues(bytes.subarray(at, at + MOST_AT_ONCE));
  return bytes;
}

/** @param {Partial<CryptoKey> | null | undefined} key */
export const isCipherKey = (key) =>
  key?.algorithm?.name === 'AES-GCM' && !!key.usages?.includes('encrypt') && key.usages.includes('decrypt');
