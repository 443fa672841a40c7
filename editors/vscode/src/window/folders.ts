import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import * as vscode from "vscode";
import type { Node, Place } from "../model/nodes";
import { contains } from "../model/paths";
import type { Store } from "../model/store";
import { notify, runs } from "../ui/messages";
import type { Arrangement } from "./arrangement";

/** Something that was done and can be taken back. */
export interface Undoable {
  readonly repo: string;
  readonly undoId: string;
  readonly message: string;
}

/** In global state: an offer of Undo that must outlast the reload that a change of folder brings. */
const CARRIED_OFFER = "carriedOffer";

export function offerUndo({ repo, undoId, message }: Undoable): void {
  void notify("Information", message, { Undo: runs("ramet.undo", { kind: "operation", repo, undoId } satisfies Node) });
}

/** Which worktree this window has open. */
export class Folders implements vscode.Disposable {
  /** Folders whose loss needs no warning: it was given already, or this window is removing them. */
  private readonly explained = new Set<string>();
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly store: Store,
    private readonly arrangement: Arrangement,
    private readonly memory: vscode.Memento,
  ) {
    this.subscriptions = vscode.Disposable.from(
      store.onDidLoad(() => this.showCarriedOffer()),
      store.onDidChange(() => this.warnIfRemoved()),
    );
  }

  /** Opens a worktree, at the same subfolder if this window is in one. Of several roots, only its project's changes. */
  async open({ repo, worktree }: Place, inNewWindow: boolean): Promise<void> {
    const folder = this.store.folders.find((folder) => folder.repo === repo);
    const from = folder && this.store.placeAt(folder.path);
    const twin = from && join(worktree.path, relative(from.worktree.path, folder.path));
    await this.replace(folder?.index, twin && existsSync(twin) ? twin : worktree.path, inNewWindow);
  }

  /** Runs an operation that may remove `place` and offers Undo. If it was open here, the main checkout takes over. */
  async removing(place: Place, operation: () => Promise<Undoable>): Promise<void> {
    const folder = this.store.folders.find(({ path }) => contains(place.worktree.path, path));
    if (folder) this.explained.add(folder.path);
    const done = await operation().finally(
      () => folder && existsSync(folder.path) && this.explained.delete(folder.path),
    );
    if (!folder || existsSync(folder.path)) {
      offerUndo(done);
      return;
    }
    await this.memory.update(CARRIED_OFFER, done);
    await this.replace(folder.index, place.repo, false);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private async replace(index: number | undefined, path: string, inNewWindow: boolean): Promise<void> {
    const uri = vscode.Uri.file(path);
    if (vscode.workspace.workspaceFile && index !== undefined && !inNewWindow) {
      // A workspace cannot hold a folder twice.
      const isRoot = this.store.folders.some((folder) => folder.path === path && folder.index !== index);
      vscode.workspace.updateWorkspaceFolders(index, 1, ...(isRoot ? [] : [{ uri }]));
    } else {
      if (!inNewWindow) await this.arrangement.pack(path);
      const where = inNewWindow ? { forceNewWindow: true } : { forceReuseWindow: true };
      await vscode.commands.executeCommand("vscode.openFolder", uri, where);
    }
  }

  private warnIfRemoved(): void {
    for (const { index, path, repo } of this.store.folders) {
      if (!repo || this.explained.has(path) || existsSync(path) || !existsSync(repo)) continue;
      this.explained.add(path);
      void notify<unknown>("Warning", "The worktree that this window has open was removed.", {
        "Open the Main Checkout": () => this.replace(index, repo, false),
        "Undo…": runs("ramet.undo"),
      });
    }
  }

  private showCarriedOffer(): void {
    const offer = this.memory.get<Undoable>(CARRIED_OFFER);
    if (!offer || !this.store.isWindowProject(offer.repo)) return;
    void this.memory.update(CARRIED_OFFER, undefined);
    offerUndo(offer);
  }
}
