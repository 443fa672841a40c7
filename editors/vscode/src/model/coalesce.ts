/** Runs one load a key at a time. Any number of calls during a load cost one more, which starts after them. */
export class Coalescer {
  private readonly running = new Map<string, Promise<void>>();
  private readonly next = new Map<string, Promise<void>>();

  /** `load` must not reject. */
  run(key: string, load: () => Promise<void>): Promise<void> {
    const running = this.running.get(key);
    if (!running) {
      const started = load().finally(() => this.running.delete(key));
      this.running.set(key, started);
      return started;
    }
    const next =
      this.next.get(key) ??
      running.then(() => {
        this.next.delete(key);
        return this.run(key, load);
      });
    this.next.set(key, next);
    return next;
  }
}
