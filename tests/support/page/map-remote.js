/** A remote in a Map. `requests` lists what it was asked, and `fault` may throw instead of answering. */
export function mapRemote(objects = new Map()) {
  const methods = {
    get: (key) => objects.get(key) ?? null,
    put: (key, bytes, { ifAbsent }) => !(ifAbsent && objects.has(key)) && !!objects.set(key, bytes),
    list: (prefix, { after = '' }) =>
      [...objects.keys()]
        .filter((key) => key.startsWith(prefix) && key > after)
        .sort()
        .slice(0, 3),
    delete: (key) => void objects.delete(key),
  };
  const remote = { objects, requests: [], fault: undefined };
  for (const [name, method] of Object.entries(methods)) {
    remote[name] = async (...args) => {
      remote.requests.push(name);
      await remote.fault?.(name);
      return method(...args);
    };
  }
  return remote;
}
