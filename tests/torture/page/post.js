export async function post(message) {
  const response = await fetch('/remote', { method: 'POST', body: JSON.stringify(message) });
  return response.json();
}

/** Once this resolves, the fact outlives the browser. */
export const witness = (fact) => post({ fact });
