/**
 * Opens a chat (see page/chat.js) in `page`, and gives Node its controls. The provider plays
 * `replies`; with `held`, its first answer waits for `release`.
 */
export async function openChatIn(page, options) {
  const chat = await page.evaluateHandle(async ({ applicationId, held, replies = [] }) => {
    const { openChat } = await import('/tests/support/page/chat.js');
    const { newGate } = await import('/tests/support/page/gate.js');
    const { newStorage } = await import('/tests/support/page/storage.js');
    const gate = newGate();
    const storage = newStorage({ applicationId });
    return { gate, ...(await openChat({ storage, replies: held ? [gate, ...replies] : replies })) };
  }, options);

  return {
    page,
    /** Runs `action(chat, argument)` in the page. */
    run: (action, argument) => chat.evaluate(action, argument),
    /** Resolves `{ retained }`, or `{ name, code }` of the error, whose fields would not cross. */
    send: (input) =>
      chat.evaluate(
        ({ session }, value) =>
          session.send(value).then(
            ({ retained }) => ({ retained }),
            ({ name, code }) => ({ name, code }),
          ),
        input,
      ),
    asked: () => chat.evaluate(async ({ gate }) => void (await gate.reached)),
    release: (reply) => chat.evaluate(({ gate }, value) => gate.open(value), reply),
    lastSent: () => chat.evaluate(({ lastSent }) => lastSent()),
    history: () => chat.evaluate(({ session }) => session.history()),
    transcript: () => chat.evaluate(({ session }) => session.transcript()),
    file: () => chat.evaluate(({ file }) => file()),
    rows: () => chat.evaluate(({ rows }) => rows()),
  };
}
