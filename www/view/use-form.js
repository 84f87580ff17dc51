import { useRef, useState } from 'preact/hooks';
import { explain } from '../advice.js';

/** @type {Map<string, object>} What was typed in each form and not saved, for as long as the page is open. */
const kept = new Map();

/**
 * A form's fields, and how its last action went. A field that the user has not changed follows `saved`.
 * @template {Record<string, string | boolean>} Fields
 * @param {Fields} saved
 * @param {string} [keepAs] Under this name the changes outlast the form, so that closing it by mistake loses nothing.
 */
export function useForm(saved, keepAs = '') {
  const own = useRef(/** @type {typeof kept} */ (new Map())).current;
  const store = keepAs ? kept : own;
  const [, setVersion] = useState(0);
  const [outcome, setOutcome] = useState({ working: '', failure: '', success: '' });
  const changes = /** @type {Partial<Fields>} */ (store.get(keepAs) ?? {});
  const fields = { ...saved, ...changes };

  /** @param {Partial<Fields>} more */
  function set(more) {
    store.set(keepAs, { ...store.get(keepAs), ...more });
    setVersion((version) => version + 1);
  }

  return {
    ...outcome,
    fields,
    set,
    /** The names of the fields that differ from what is saved. */
    changed: Object.keys(saved).filter((name) => fields[name] !== saved[name]),

    reset() {
      store.delete(keepAs);
      setVersion((version) => version + 1);
    },

    /** @param {keyof Fields} name */
    bound(name) {
      const property = typeof fields[name] === 'boolean' ? 'checked' : 'value';
      const onInput = (/** @type {{ target: HTMLInputElement }} */ { target }) =>
        set(/** @type {Partial<Fields>} */ ({ [name]: target[property] }));
      return { [property]: fields[name], onInput };
    },

    /**
     * @param {string} working Shown while the action runs.
     * @param {() => unknown} action If it gives text, that is shown as its success.
     */
    handler: (working, action) => async (/** @type {Event} */ event) => {
      event.preventDefault();
      if (outcome.working) return;
      setOutcome({ working, failure: '', success: '' });
      try {
        const result = await action();
        setOutcome({ working: '', failure: '', success: typeof result === 'string' ? result : '' });
      } catch (error) {
        setOutcome({ working: '', failure: explain(error), success: '' });
      }
    },
  };
}
