/** The type is the core's reading of the content, and never one that a browser would run as a page. */
export function attachmentBlob(stored: { bytes: Uint8Array<ArrayBuffer>; type?: string } | null): Blob | null {
  return stored && new Blob([stored.bytes], { type: stored.type ?? 'application/octet-stream' });
}
