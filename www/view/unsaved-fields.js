import { options } from 'preact';

const FIELDS = ['input', 'select', 'textarea'];

/**
 * A browser writes what is typed into a field to its profile, unencrypted, to restore it after a restart. Only
 * `autocomplete="off"` stops that, so every field gets it here, and none can be forgotten.
 */
export function keepFieldsUnsaved() {
  const next = options.vnode;
  options.vnode = (vnode) => {
    const props = /** @type {Record<string, unknown>} */ (vnode.props);
    if (typeof vnode.type === 'string' && FIELDS.includes(vnode.type)) props.autocomplete ??= 'off';
    next?.(vnode);
  };
}
