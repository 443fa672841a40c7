import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import { messageOf } from "../server/errors";
import type { Server } from "../server/server";
import { Coalescer } from "./coalesce";
import { type Place, type Row, target } from "./nodes";

/** The rows under each expanded Changes row, kept current as files are written. */
export class ChangedFiles implements vscode.Disposable {
  private readonly followed = new Map<string, { readonly place: Place; rows?: Row[] }>();
  private readonly loads = new Coalescer();
  private readonly changed = new vscode.EventEmitter<string>();
  /** Fires with the worktree whose rows are different now. */
  readonly onDidChange = this.changed.event;
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly server: Server) {
    this.subscriptions = vscode.Disposable.from(
      server.onReady(() => this.followed.clear()),
      server.on("worktree/filesChanged", ({ worktree }) => void this.load(worktree)),
      server.on("worktree/changed", ({ repo }) => {
        for (const [path, { place }] of this.followed) if (place.repo === repo) void this.load(path);
      }),
    );
  }

  async follow(place: Place): Promise<Row[]> {
    const { path } = place.worktree;
    const entry = this.followed.get(path) ?? { place };
    this.followed.set(path, entry);
    if (!entry.rows) await this.load(path);
    return entry.rows ?? [];
  }

  unfollow({ worktree: { path } }: Place): void {
    this.followed.delete(path);
    this.changed.fire(path);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private load(path: string): Promise<void> {
    return this.loads.run(path, async () => {
      const entry = this.followed.get(path);
      if (!entry) return;
      const { place, rows } = entry;
      entry.rows = await this.server.request("worktree/diff", { ...target(place), contents: false }).then(
        ({ files }) => files.map((file): Row => ({ kind: "file", place, file })),
        (error: unknown): Row[] => [{ kind: "problem", message: messageOf(error) }],
      );
      if (rows && !isDeepStrictEqual(rows, entry.rows)) this.changed.fire(path);
    });
  }
}
