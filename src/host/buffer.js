/**
 * @param {string} prefix
 * @param {Uint8Array} bytes
 */
export function toBase64(prefix, bytes) {
  // A multiple of 3, so that no piece is padded, and few enough to be one call's arguments.
  const PIECE = 3 * 8192;
  let text = prefix;
  for (let at = 0; at < bytes.length; at += PIECE)
    text += btoa(Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + PIECE)));
  return text;
}

/** @param {string} base64 */
export function fromBase64(base64) {
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}
