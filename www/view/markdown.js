import { html, render } from 'htm/preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import { CopyButton } from './buttons.js';
import { blocksOf, safeFragment } from './safe-markdown.js';

/** @param {{ text: string, language?: string }} props */
function CodeBlock({ text, language }) {
  return html`<div class="code">
    <div class="bar"><span>${language?.split(/\s/)[0]}</span><${CopyButton} text=${text} label="Copy code" /></div>
    <pre tabindex="0"><code>${text}</code></pre>
  </div>`;
}

/** @param {{ block: import('marked').Token }} props */
function Prose({ block }) {
  const holder = useRef(/** @type {HTMLElement | null} */ (null));
  // Only the block that is still growing is drawn again, so a selection in the others stays.
  useLayoutEffect(() => {
    const fragment = safeFragment(block);
    // Code inside a list or a quotation.
    for (const pre of fragment.querySelectorAll('pre')) {
      const slot = document.createElement('div');
      render(html`<${CodeBlock} text=${pre.textContent.replace(/\n$/, '')} />`, slot);
      pre.replaceWith(slot);
    }
    holder.current?.replaceChildren(fragment);
  }, [block.raw]);
  return html`<div ref=${holder} />`;
}

/** @param {{ text: string }} props */
export function Markdown({ text }) {
  return useMemo(() => {
    const blocks = blocksOf(text).map((block) =>
      block.type === 'code' ? html`<${CodeBlock} text=${block.text} language=${block.lang} />` : html`<${Prose} block=${block} />`,
    );
    return html`<div class="content markdown">${blocks}</div>`;
  }, [text]);
}
