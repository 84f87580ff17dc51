// What assistant-ui gives us: a message to add, and the instructions and tools of the mounted components.
import type { AppendMessage, ModelContext } from '@assistant-ui/react';
import { fromBase64 } from '../../core/base64.js';
import { defineTool } from '../../core/service/define-tool.js';
import type { Tool } from '../../core/service/tool.js';

type Part = AppendMessage['content'][number];

/** With any quote before it, as Markdown has one. */
export function textOf({ content, attachments = [], metadata }: AppendMessage): string {
  const quote = (metadata?.custom?.quote as { text?: string } | undefined)?.text;
  const parts = [...attachments.flatMap(({ file, content }) => (file ? [] : content)), ...content];
  return [
    ...(quote ? [quote.replace(/^/gm, '> ')] : []),
    ...parts.flatMap((part) => (part.type === 'text' ? part.text : [])),
  ].join('\n\n');
}

async function fileOf(part: Part): Promise<File[]> {
  if (part.type === 'text') return [];
  if (part.type !== 'image' && part.type !== 'file')
    throw new TypeError(`a message cannot have a part of the type ${part.type}`);
  const [source, name] = [part.type === 'image' ? part.image : part.data, part.filename ?? part.type];
  if (/^https?:/.test(source)) throw new TypeError(`the ${part.type} is only a link. Attach the file itself`);
  return [new File([/^(data|blob):/.test(source) ? await (await fetch(source)).blob() : fromBase64(source)], name)];
}

/** `stored` gives an attachment that the edited message had. */
export async function filesOf(
  { content, attachments = [] }: AppendMessage,
  stored: (id: string) => Promise<Blob | null>,
): Promise<File[]> {
  const attached = attachments.map(async ({ id, name, file, content }) => {
    const blob = file ?? (await stored(id.slice(0, id.lastIndexOf('-'))));
    return blob ? [new File([blob], name)] : (await Promise.all(content.map(fileOf))).flat();
  });
  return (await Promise.all([...attached, ...content.map(fileOf)])).flat();
}

/** One that only renders a call has no parameters. One without `execute` is answered by its UI. */
export function toolsOf({ tools = {} }: ModelContext): Tool[] {
  const offered = Object.entries(tools).filter(
    ([, tool]) => tool.parameters && !tool.disabled && tool.type !== 'provider',
  );
  return offered.map(([name, { description, parameters, execute }]) =>
    defineTool({
      name,
      description,
      parameters: parameters as object,
      ...(execute && {
        execute: (args, { callId: toolCallId, signal: abortSignal }) =>
          execute(args, {
            toolCallId,
            abortSignal,
            human: () => Promise.reject(new Error('human() is not supported. Leave out execute instead')),
          }),
      }),
    }),
  );
}
