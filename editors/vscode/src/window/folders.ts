import { existsSync } from "node:fs";
import { basename, join, relative } from "node:path";
import * as vscode from "vscode";
import type { Node, Place } from "../model/nodes";
import { contains, isCheckout } from "../model/paths";
import type { Store } from "../model/store";
import { unsavedUris } from "../model/tabs";
import { notify, runs } from "../ui/messages";
import { firstFew } from "../ui/text";
import type { Arrangement } from "./arrangement";
import type { Leftovers } from "./leftovers";

/** Something that was done and can be taken back. */
export interface Undoable {
  readonly repo: string;
  readonly undoId: string;
  readonly message: string;
  /** Ignored files that went to the trash. The daemon names them too, in a message that a reload would take away. */
  readonly ignored?: readonly string[];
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
    private readonly leftovers: Leftovers,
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

  /** Opens any folder in place of all that this window has open. */
  async leaveFor(path: string): Promise<void> {
    await this.replace(undefined, path, false);
  }

  /** Runs an operation that may remove `place` and offers Undo. If it was open here, the main checkout takes over. */
  async removing(place: Place, operation: () => Promise<Undoable>): Promise<void> {
    const folder = this.store.folders.find(({ path }) => contains(place.worktree.path, path));
    if (folder) this.explained.add(folder.path);
    const done = await operation().catch((error: unknown) => {
      if (folder) this.explained.delete(folder.path);
      this.warnIfRemoved();
      throw error;
    });
    await this.leftovers.close();
    // Also where the window is to leave, since unsaved text may keep it here.
    offerUndo(done);
    if (!folder) return;
    if (await isCheckout(place.worktree.path)) this.explained.delete(folder.path);
    else await this.replace(folder.index, place.repo, false, done);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private async replace(
    index: number | undefined,
    path: string,
    inNewWindow: boolean,
    offer?: Undoable,
  ): Promise<void> {
    const uri = vscode.Uri.file(path);
    if (inNewWindow) {
      await openInNewWindow(path);
    } else if (vscode.workspace.workspaceFile && index !== undefined) {
      if (offer) await this.memory.update(CARRIED_OFFER, offer);
      // A workspace cannot hold a folder twice.
      const isRoot = this.store.folders.some((folder) => folder.path === path && folder.index !== index);
      vscode.workspace.updateWorkspaceFolders(index, 1, ...(isRoot ? [] : [{ uri }]));
    } else {
      const waived = new Set<string>();
      if (!(await mayLeave(path, waived))) return;
      await this.arrangement.pack(path);
      // Packing takes long enough for a key to be pressed.
      if (!(await mayLeave(path, waived))) return;
      if (offer) await this.memory.update(CARRIED_OFFER, offer);
      await vscode.commands.executeCommand("vscode.openFolder", uri, { forceReuseWindow: true });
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
    const ignored = offer.ignored?.length ? ` Ignored files went to the trash: ${firstFew(offer.ignored)}.` : "";
    offerUndo({ ...offer, message: offer.message + ignored });
  }
}

export async function openInNewWindow(path: string): Promise<void> {
  await vscode.commands.executeCommand("vscode.openFolder", vscode.Uri.file(path), { forceNewWindow: true });
}

/**
 * VS Code may put unsaved text away with the folder that a window leaves, without a word. There the daemon cannot guard
 * it, and once that worktree is removed nobody can reach it. `waived` collects what the user has agreed to leave.
 */
async function mayLeave(path: string, waived: Set<string>): Promise<boolean> {
  for (;;) {
    const unsaved = unsavedUris().filter((uri) => !waived.has(uri.toString()));
    if (unsaved.length === 0) return true;
    const names = firstFew(unsaved.map((uri) => basename(uri.path)));
    const goesOn = await notify("Warning", `Unsaved text would not come along to ${basename(path)}: ${names}.`, {
      "Save All and Go": () => vscode.workspace.saveAll(true).then(() => true),
      "Open in New Window": () => openInNewWindow(path).then(() => false),
      "Go Without It": () => {
        for (const uri of unsaved) waived.add(uri.toString());
        return true;
      },
    });
    if (!goesOn) return false;
  }
}
