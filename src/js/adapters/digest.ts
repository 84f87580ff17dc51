/** Eight characters that tell texts apart, by FNV-1a. It keeps no secret. */
export function digest(text: string): string {
  let [low, high] = [0x811c9dc5, 0x9e3779b9];
  for (let at = 0; at < text.length; at++) {
    low = Math.imul(low ^ text.charCodeAt(at), 0x01000193);
    high = Math.imul(high ^ low ^ (low >>> 15), 0x01000193);
  }
  return [low, high].map((half) => ((half >>> 0) % 36 ** 4).toString(36).padStart(4, '0')).join('');
}
