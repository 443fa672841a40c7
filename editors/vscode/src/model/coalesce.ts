import { setTimeout } from "node:timers/promises";

/** Longer than the 200 ms of quiet that VS Code waits for before it redraws a tree. */
const SHORTEST_REST_MS = 250;

/** Runs one load a key at a time. Any number of calls during a load cost one more, which starts after them. */
export class Coalescer {
  private readonly running = new Map<string, Promise<void>>();
  private readonly next = new Map<string, Promise<void>>();

  /** For work that events cause. The first starts at once, and each is followed by a rest at least as long as it took. */
  pace(key: string, load: () => Promise<void>): void {
    void this.run(`paced ${key}`, async () => {
      const start = performance.now();
      await load();
      await setTimeout(Math.max(SHORTEST_REST_MS, performance.now() - start));
    });
  }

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
