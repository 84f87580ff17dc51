// A chat's Markdown export, and what two renderers make of it.

import { DBOPFS } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import { HtmlRenderer, Parser } from 'commonmark';
import { marked } from 'marked';

export const RENDERERS = {
  CommonMark: (text) => new HtmlRenderer().render(new Parser().parse(text)),
  GFM: (text) => marked.parse(text),
};
const ENTITIES = { lt: '<', gt: '>', quot: '"', amp: '&', '#39': "'" };

export async function exported(messages, title) {
  const library = new ChatLibrary(new DBOPFS({ backend: 'memory', applicationId: `export-${crypto.randomUUID()}` }));
  const { imported } = await library.import(new Blob([JSON.stringify({ title, messages })]));
  return (await library.export({ names: imported, format: 'markdown' })).text();
}

export const textOf = (html) =>
  html
    .replace(/<br ?\/?>\n?/g, '\n')
    .replace(/<\/p>\n?/g, '\n')
    .replace(/<[^>]*>/g, '')
    .replace(/&(lt|gt|quot|amp|#39);/g, (_, name) => ENTITIES[name]);
