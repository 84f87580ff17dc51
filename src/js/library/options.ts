// Gets the options of a list or a search ready for the way to the worker.

/** Gives `where` as JSON has it, as the metadata is stored. The engine checks everything else. */
export function withPlainWhere<Options extends { where?: object }>(options: Options | undefined): Options | undefined {
  const where = options?.where;
  if (typeof where !== 'object' || !where) return options;
  // JSON would drop such a key or make it null, and the filter would let through chats that it was meant to keep out.
  const lost = Object.entries(where).find(
    ([, value]) => value !== null && (JSON.stringify(value) ?? 'null') === 'null',
  );
  if (lost)
    throw new TypeError(`where.${lost[0]} is ${String(lost[1])}; leave the key out, or give null for a missing key`);
  if (Object.prototype.toString.call(where) !== '[object Object]') throw new TypeError('where must be a plain object');
  return { ...options, where: JSON.parse(JSON.stringify(where)) } as Options;
}
