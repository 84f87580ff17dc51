/** Long enough for the browser to have begun the download. */
const URL_LIFETIME_MS = 60_000;

/**
 * @param {Blob} blob
 * @param {string} fileName
 */
export function download(blob, fileName) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement('a'), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), URL_LIFETIME_MS);
}
