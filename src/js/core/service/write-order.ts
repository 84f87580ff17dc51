/** Keeps writes and sends in the order of their calls, although attachments take a moment to read. */
export class WriteOrder {
  #last: Promise<unknown> | undefined;

  /** Runs `work` at once if nothing is being read. If what came before cannot be read, this fails too. */
  async run<Read, Result>(work: (read?: Read) => Result, reading?: Promise<Read>): Promise<Awaited<Result>> {
    if (!this.#last && !reading) return await work();
    // Wrapped, so that the next in line waits for `work` to be called and not for its result.
    const called = Promise.all([this.#last, reading]).then(([, read]) => ({ result: work(read) }));
    this.#last = called;
    const { result } = await called.finally(() => {
      if (this.#last === called) this.#last = undefined;
    });
    return await result;
  }
}
