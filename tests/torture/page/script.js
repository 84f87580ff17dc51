// What each turn says, from its id alone, so that Node knows what a whole one looks like.
// An id is `<writer>.<number>`, and every text starts with its turn's id.

export const idOf = (text) => text.split(' ')[0];

/** Turns take these forms in rotation. */
export const formOf = (id) => ['plain', 'tool', 'approval'][Number(id.split('.')[1]) % 3];

/** Words that no database can compress. */
function noise(length, id) {
  let state = [...id].reduce((sum, letter) => sum * 31 + letter.charCodeAt(0), 7) % 2147483647;
  const words = Array.from({ length: Math.ceil(length / 6) }, () =>
    (state = (state * 48271) % 2147483647).toString(36).padStart(6, '_'),
  );
  return words.join('').slice(0, length);
}

export const question = (id) => `${id} asked ⛵`;
export const answer = (id, size = 300) => `${id} answered ${noise(size, id)}`;
export const calling = (id) => `${id} calling`;
export const result = (id) => `${id} booked`;

/** The calls of a parallel round. The app answers the last. */
export const PARTS = ['first', 'second', 'picked'];
export const secret = (id, part) => `${id} secret ${part}`;

/** A session's rows. It has no approvals, so that form is the turn which brings the tool's result. */
export function sessionTurn(id, size) {
  const asked = { role: 'user', content: question(id) };
  const answered = { role: 'assistant', content: answer(id, size) };
  return {
    plain: [asked, answered],
    tool: [asked, answered, { role: 'tool', content: calling(id) }],
    approval: [{ role: 'tool', content: result(id) }, answered],
  }[formOf(id)];
}

export function serviceTurn(id, size) {
  const round = [
    { role: 'assistant', content: calling(id) },
    { role: 'tool', content: result(id) },
  ];
  return [
    { role: 'user', content: question(id) },
    ...(formOf(id) === 'plain' ? [] : round),
    { role: 'assistant', content: answer(id, size) },
  ];
}

export const storedValue = (number) => `${number} ${noise((number % 5) * 40_000, String(number))}`;
