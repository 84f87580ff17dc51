import { html } from 'htm/preact';
import { useState } from 'preact/hooks';
import { notices } from '../notices.js';

const ICONS = {
  attach: 'M8 8v8a4 4 0 0 0 8 0V6a2.7 2.7 0 0 0-5.4 0v10a1.4 1.4 0 0 0 2.8 0V8',
  check: 'M5 13l4 4L19 7',
  close: 'M6 6l12 12M18 6L6 18',
  copy: 'M9 9h11v11H9zM5 15H4V4h11v1',
  edit: 'M4 20l1-4L16 5l3 3L8 19zM14 7l3 3',
  erase: 'M5 7h14M10 7V4h4v3M7 7l1 13h8l1-13',
  fork: 'M12 21v-8L6 7V3M12 13l6-6V3',
  menu: 'M4 6h16M4 12h16M4 18h16',
  more: 'M4.5 12h1M11.5 12h1M18.5 12h1',
  next: 'M9 6l6 6-6 6',
  previous: 'M15 6l-6 6 6 6',
  regenerate: 'M20 4v5h-5M19.5 9A8 8 0 1 0 20 13',
  send: 'M12 19V5M6 11l6-6 6 6',
  setup: 'M4 7h9M17 7h3M4 17h3M11 17h9M15 4v6M9 14v6',
  stop: 'M7 7h10v10H7z',
  swap: 'M4 8h15M15 4l4 4-4 4M20 16H5M9 12l-4 4 4 4',
};

/** @param {{ icon: keyof typeof ICONS, label: string, tone?: string }} props Others go to the button. */
export function IconButton({ icon, label, tone = '', ...rest }) {
  return html`<button type="button" class="icon ${tone}" aria-label=${label} title=${label} ...${rest}>
    <svg viewBox="0 0 24 24" aria-hidden="true"><path d=${ICONS[icon]} /></svg>
  </button>`;
}

const COPIED_MS = 1500;

/** @param {{ text: string, label: string }} props */
export function CopyButton({ text, label }) {
  const [copied, setCopied] = useState(false);
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      return notices.report('The browser refused to copy. Select the text and copy it yourself.');
    }
    notices.announce('Copied');
    setCopied(true);
    setTimeout(() => setCopied(false), COPIED_MS);
  }
  return html`<${IconButton} icon=${copied ? 'check' : 'copy'} label=${label} onClick=${copy} />`;
}

/**
 * @param {(files: File[]) => void} onPicked
 * @param {string} [accept]
 */
export function pickFiles(onPicked, accept = '') {
  const input = Object.assign(document.createElement('input'), { type: 'file', multiple: true, accept });
  input.addEventListener('change', () => onPicked([...(input.files ?? [])]));
  input.click();
}
