import { html } from 'htm/preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { lazily } from './use-module.js';

/** Longer maths may scroll sideways, which a keyboard must be able to do. */
const SHORT = 40;

const useTemml = lazily(async () => (await import('temml')).default);

/**
 * TeX as MathML. What cannot be typeset stays as it was written.
 * @param {{ raw: string, text: string, isDisplayed: boolean }} props
 */
export function Maths({ raw, text, isDisplayed }) {
  const temml = useTemml();
  const holder = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    const box = holder.current;
    if (!box) return;
    try {
      // TeX would drop what follows a percent sign.
      const tex = text.replace(/\\.|%/gs, (found) => (found === '%' ? '\\%' : found));
      if (temml)
        return temml.render(tex, box, {
          displayMode: isDisplayed,
          throwOnError: true,
          trust: false,
          maxSize: [20, 300],
        });
    } catch {
      // It may be half streamed, or not TeX at all.
    }
    box.textContent = raw.trim();
  }, [temml, raw]);
  return html`<span ref=${holder} dir="ltr" class=${isDisplayed ? 'math displayed' : 'math'} tabindex=${isDisplayed || text.length > SHORT ? 0 : undefined} />`;
}
