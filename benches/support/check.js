/** For use in a page. */
export function check(isRight, what) {
  if (!isRight) throw new Error(`wrong output: ${what}`);
}
