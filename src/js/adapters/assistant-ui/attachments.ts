import type { AttachmentAdapter } from '@assistant-ui/react';
import { useEffect, useState } from 'react';
import { checkAttachment } from '../../core/service/attachments.js';
import type { ChatService } from '../../core/service/service.js';
import type { SnapshotMessage } from '../../types/chat.js';

let added = 0;

/** It refuses a file when it is picked, and carries the others to `onNew`. */
export const attachments: AttachmentAdapter = {
  accept: '*',
  add: async ({ file }) => ({
    id: `file-${added++}`,
    type: (await checkAttachment(file)).type.startsWith('image/') ? 'image' : 'document',
    name: file.name,
    contentType: file.type,
    file,
    status: { type: 'requires-action', reason: 'composer-send' },
  }),
  send: async (attachment) => ({ ...attachment, status: { type: 'complete' }, content: [] }),
  remove: async () => undefined,
};

const NONE: ReadonlyMap<string, string> = new Map();

/** An object URL for each image of these messages, by its id. */
export function usePreviews(
  service: ChatService | undefined,
  messages: readonly SnapshotMessage[],
): ReadonlyMap<string, string> {
  const [previews, setPreviews] = useState(NONE);
  const images = messages
    .flatMap((message) => message.attachments ?? [])
    .filter(({ type }) => type.startsWith('image/'));
  const ids = [...new Set(images.map(({ id }) => id))].join(' ');
  useEffect(() => {
    if (!service || !ids) return undefined;
    const urls = new Map<string, string>();
    let isMounted = true;
    async function load(id: string): Promise<void> {
      const blob = await service?.attachment(id);
      if (blob && isMounted) setPreviews(new Map(urls.set(id, URL.createObjectURL(blob))));
    }
    Promise.all(ids.split(' ').map(load)).catch(console.error);
    return () => {
      isMounted = false;
      setPreviews(NONE);
      urls.forEach((url) => URL.revokeObjectURL(url));
    };
  }, [service, ids]);
  return previews;
}
