import { checkAttachmentSizes, describeAttachments } from '#wasm';
import type { Attachment } from '../../types/chat.js';
import { ensureStarted } from '../wasm.js';

export interface ReadFile {
  name: string;
  data: Uint8Array;
}

/** More than an attachment may have, so that a huge file is refused without being read. */
const MAX_READ_BYTES = 21 << 20;

/** @internal */
export async function readAttachments(files: readonly Blob[]): Promise<ReadFile[]> {
  const parts = Array.from(files, (file) => {
    if (!(file instanceof Blob)) throw new TypeError('an attachment must be a File or a Blob');
    return { name: (file as Partial<File>).name ?? 'attachment', part: file.slice(0, MAX_READ_BYTES) };
  });
  checkAttachmentSizes(parts.map(({ part }) => part.size));
  return Promise.all(parts.map(async ({ name, part }) => ({ name, data: new Uint8Array(await part.arrayBuffer()) })));
}

/** Describes a file as a message would have it, or rejects with the reason why it cannot be attached. */
export async function checkAttachment(file: Blob): Promise<Attachment> {
  ensureStarted();
  return (describeAttachments(await readAttachments([file])) as [Attachment])[0];
}
