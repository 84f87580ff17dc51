/** In Node, it comes as an argument. */
export const address = new URL(globalThis.location?.href ?? process.argv[2]);

export async function post(message) {
  const response = await fetch(new URL('/remote', address), { method: 'POST', body: JSON.stringify(message) });
  return response.json();
}

/** Once this resolves, the fact outlives the browser. */
export const witness = (fact) => post({ fact });
