import { useLayoutEffect, useState } from 'preact/hooks';
import { importer } from '../importer.js';
import { navigation } from '../navigation.js';

const EXPORT_NAME = /\.(zip|jsonl?|ndjson|chatkeep)$/i;

/** Imports what looks like an export, unless it lands on the composer, and attaches the rest. True during a drag. */
export function useFileDrop() {
  const [dragging, setDragging] = useState(false);
  useLayoutEffect(() => {
    /** @param {DragEvent} event */
    function onDrag(event) {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      setDragging(event.type === 'dragover' || (event.type === 'dragleave' && event.relatedTarget !== null));
      if (event.type !== 'drop') return;
      const onComposer = event.target instanceof Element && event.target.closest('#composer');
      const files = [...event.dataTransfer.files];
      const exports = files.filter(({ name }) => !onComposer && EXPORT_NAME.test(name));
      importer.add(exports);
      navigation.chat.box.attach(files.filter((file) => !exports.includes(file)));
    }
    const mounted = new AbortController();
    for (const type of /** @type {const} */ (['dragover', 'dragleave', 'drop']))
      addEventListener(type, onDrag, { signal: mounted.signal });
    return () => mounted.abort();
  }, []);
  return dragging;
}
