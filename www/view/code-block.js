import { html } from 'htm/preact';
import { useMemo } from 'preact/hooks';
import { CopyButton } from './buttons.js';
import { lazily } from './use-module.js';

/** A longer block is left plain, since it is coloured again with each piece that streams in. */
const MAX_COLOURED = 20_000;
const ENTITIES = new Map([
  ['&amp;', '&'],
  ['&lt;', '<'],
  ['&gt;', '>'],
  ['&quot;', '"'],
  ['&#x27;', "'"],
]);

const useHighlighter = lazily(async () => (await import('highlight.js')).default);

/**
 * The highlighter's output has only spans and escaped text. It is taken apart, and never parsed as HTML.
 * @param {string} markup
 */
function spansOf(markup) {
  /** @type {string[]} */
  const open = [];
  return [...markup.matchAll(/<span class="([^"]*)">|<\/span>|([^<]+)/g)].flatMap(([, name, escaped]) => {
    if (name !== undefined) open.push(name);
    else if (escaped === undefined) open.pop();
    const text = escaped?.replace(/&[#\w]+;/g, (entity) => ENTITIES.get(entity) ?? entity);
    return text ? [open.length > 0 ? html`<span class=${open.at(-1)}>${text}</span>` : text] : [];
  });
}

/** @param {{ text: string, info?: string }} props */
export function CodeBlock({ text, info = '' }) {
  const [language = ''] = info.split(/\s/);
  const highlighter = useHighlighter(language !== '');
  const code = useMemo(
    () =>
      highlighter?.getLanguage(language) && text.length <= MAX_COLOURED
        ? spansOf(highlighter.highlight(text, { language }).value)
        : text,
    [highlighter, language, text],
  );
  return html`<div class="code" dir="ltr">
    <div class="bar"><span>${language}</span><${CopyButton} text=${text} label="Copy code" /></div>
    <pre tabindex="0"><code>${code}</code></pre>
  </div>`;
}
