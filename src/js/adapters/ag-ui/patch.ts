// JSON Patch (RFC 6902). The protocol's package applies it only within a run of its own.

interface Operation {
  op: string;
  path: string;
  from?: string;
  value?: unknown;
}

type Holder = Record<string, unknown>;

/** Only own keys are followed, so that no path leads to a prototype. */
function member(holder: unknown, key: string): unknown {
  if (typeof holder !== 'object' || !holder || !Object.hasOwn(holder, key)) throw new Error(`there is no "${key}"`);
  return (holder as Holder)[key];
}

function isEqual(one: unknown, other: unknown): boolean {
  if (Object(one) !== one || Object(other) !== other) return one === other;
  const [keys, others] = [Object.keys(one as Holder), Object.keys(other as Holder)];
  return keys.length === others.length && keys.every((key) => isEqual((one as Holder)[key], (other as Holder)[key]));
}

/** A copy with the changes. It throws if any does not fit. */
export function patched(document: unknown, operations: readonly Operation[]): unknown {
  const root = { '': structuredClone(document) };
  const keysOf = (path: string): string[] => path.split('/').map((key) => key.replace(/~1/g, '/').replace(/~0/g, '~'));
  const read = (path: string): unknown => keysOf(path).reduce<unknown>(member, root);
  /** Takes out what is there if `removes`, and puts in the value if there is one. */
  function change(path: string, removes: boolean, ...value: unknown[]): void {
    const keys = keysOf(path);
    const [key = '', holder] = [keys.pop(), keys.reduce<unknown>(member, root)];
    if (removes) member(holder, key);
    if (Array.isArray(holder)) {
      const at = key === '-' ? holder.length : /^\d+$/.test(key) ? Number(key) : Infinity;
      if (at > holder.length) throw new Error(`there is no place "${key}"`);
      holder.splice(at, Number(removes), ...value);
    } else if (value.length === 0) Reflect.deleteProperty(holder as Holder, key);
    else Object.defineProperty(holder, key, { value: value[0], writable: true, enumerable: true, configurable: true });
  }
  for (const { op, path, from, value: given } of operations) {
    const value = structuredClone(op === 'move' || op === 'copy' ? read(from ?? '') : given);
    if (op === 'move') change(from ?? '', true);
    if (op === 'remove') change(path, true);
    else if (op !== 'test') change(path, op === 'replace', value);
    else if (!isEqual(read(path), value)) throw new Error(`"${path}" has another value`);
  }
  return root[''];
}
