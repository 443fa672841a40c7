import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import type { Row } from "../model/nodes";

export type Look = Readonly<vscode.TreeItem>;

/** What the tree shows. No row stands for its root. */
export interface RowSource {
  /** Fetches what the rows under a row need, when it is first expanded. */
  load(row?: Row): Promise<void>;
  rowsUnder(row?: Row): Row[];
  /** Its `id` must differ from its siblings'. */
  lookOf(row: Row): Look;
}

/** What VS Code holds for a row, and passes to its commands. It stays the same object as the row changes. */
export class Entry {
  row?: Row;
  look: Look = {};
  /** The look as text, to compare. */
  fingerprint = "";
  /** By their ids, once VS Code has asked for them. */
  children?: Map<string | undefined, Entry>;

  constructor(readonly id: string) {}
}

/**
 * A tree that redraws only the rows that have changed. VS Code forgets everything under a row while it redraws that,
 * and loses a click there.
 */
export class Tree implements vscode.TreeDataProvider<Entry> {
  private readonly changed = new vscode.EventEmitter<Entry[] | undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly root = new Entry("");

  constructor(private readonly source: RowSource) {}

  getTreeItem(entry: Entry): vscode.TreeItem {
    const { id, look } = entry;
    const command = look.command && { ...look.command, arguments: [entry] };
    return Object.assign(new vscode.TreeItem(""), look, { id, command });
  }

  async getChildren(parent = this.root): Promise<Entry[]> {
    await this.source.load(parent.row);
    this.reconcile(parent);
    return [...(parent.children?.values() ?? [])];
  }

  update(): void {
    const stale = this.reconcile(this.root);
    if (stale.length > 0) this.changed.fire(stale.includes(this.root) ? undefined : stale);
  }

  /** Brings the entries under `parent` up to date, and returns the topmost of those that must be redrawn. */
  private reconcile(parent: Entry): Entry[] {
    const former = parent.children;
    const children = (parent.children = new Map<string | undefined, Entry>());
    const stale = this.source.rowsUnder(parent.row).flatMap((row) => {
      const look = this.source.lookOf(row);
      const fingerprint = JSON.stringify(look);
      const entry = former?.get(look.id) ?? new Entry(`${parent.id}\n${look.id ?? ""}`);
      const differs = entry.fingerprint !== fingerprint;
      children.set(look.id, Object.assign(entry, { row, look, fingerprint }));
      const staleBelow = entry.children ? this.reconcile(entry) : [];
      return differs ? [entry] : staleBelow;
    });
    return isDeepStrictEqual([...(former?.keys() ?? [])], [...children.keys()]) ? stale : [parent];
  }
}
