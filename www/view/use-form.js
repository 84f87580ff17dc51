import { html } from 'htm/preact';
import { useState } from 'preact/hooks';
import { explain } from '../advice.js';

/** @param {Element | null} element */
const bringIntoView = (element) => void requestAnimationFrame(() => element?.scrollIntoView({ block: 'nearest' }));

/**
 * A form's fields, and the failure of its last action.
 * @template {Record<string, string | boolean>} Fields
 * @param {Fields} initial
 */
export function useForm(initial) {
  const [fields, setFields] = useState(initial);
  const [failure, setFailure] = useState('');
  const [isWorking, setWorking] = useState(false);
  /** @param {Partial<Fields>} changes */
  const set = (changes) => setFields((old) => ({ ...old, ...changes }));
  return {
    fields,
    set,
    isWorking,
    failure: failure && html`<p class="banner problem" role="alert" ref=${bringIntoView}>${failure}</p>`,

    /** @param {keyof Fields} name */
    bound(name) {
      const property = typeof fields[name] === 'boolean' ? 'checked' : 'value';
      const onInput = (/** @type {{ target: HTMLInputElement }} */ { target }) =>
        set(/** @type {Partial<Fields>} */ ({ [name]: target[property] }));
      return { [property]: fields[name], onInput };
    },

    /** @param {() => unknown} action */
    handler: (action) => async (/** @type {Event} */ event) => {
      event.preventDefault();
      if (isWorking) return;
      setFailure('');
      setWorking(true);
      try {
        await action();
      } catch (error) {
        setFailure(explain(error));
      }
      setWorking(false);
    },
  };
}
