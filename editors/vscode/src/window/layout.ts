import { existsSync } from "node:fs";
import { relative, resolve } from "node:path";
import * as vscode from "vscode";
import { type Place, target } from "../model/nodes";
import type { Store } from "../model/store";
import type { Tab } from "../protocol";
import type { Server } from "../server/server";
import type { Diffs } from "./diffs";
import type { Terminals } from "./terminals";
import { VERSION_SCHEME } from "./versions";

const SETTLE_MS = 500;

/** Keeps this worktree's tabs and active session in the daemon, where every editor finds them. */
export class Layout implements vscode.Disposable {
  private restored = false;
  private pending?: NodeJS.Timeout;
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly store: Store,
    private readonly terminals: Terminals,
    private readonly diffs: Diffs,
  ) {
    this.subscriptions = vscode.Disposable.from(
      store.onDidLoad(() => server.inBackground(() => this.restore())),
      terminals.onDidActivate((activeSession) => {
        const path = this.path;
        if (path && this.restored) server.inBackground(() => server.request("layout/set", { path, activeSession }));
      }),
      vscode.window.tabGroups.onDidChangeTabs(() => {
        clearTimeout(this.pending);
        this.pending = setTimeout(() => server.inBackground(() => this.saveTabs()), SETTLE_MS);
      }),
    );
  }

  dispose(): void {
    clearTimeout(this.pending);
    this.subscriptions.dispose();
  }

  private get path(): string | undefined {
    return this.store.current?.worktree.path;
  }

  private async restore(): Promise<void> {
    const place = this.store.current;
    const layout = place && (await this.server.request("layout/get", { path: place.worktree.path }));
    // VS Code's own memory of a workspace has splits and cursors too, so it wins where there is one.
    const wantsTabs = layout && !this.restored && openTabs().length === 0;
    await Promise.allSettled([
      this.terminals.restore(layout?.activeSession),
      wantsTabs && this.openAll(place, layout.tabs),
    ]);
    // A workspace file's folders can arrive after the first load.
    this.restored ||= place !== undefined;
  }

  private async openAll(place: Place, tabs: readonly Tab[]): Promise<void> {
    const options = { preview: false, preserveFocus: true };
    for (const tab of tabs) {
      const path = resolve(place.worktree.path, tab.target);
      if (tab.kind === "preview") {
        await openPreview(vscode.Uri.parse(tab.target));
      } else if (tab.kind === "diff") {
        const paths = [relative(place.worktree.path, path)];
        const { files } = await this.server.request("worktree/diff", { ...target(place), paths, contents: false });
        if (files[0]) await this.diffs.open(place, files[0], options);
      } else if (existsSync(path)) {
        await vscode.commands.executeCommand("vscode.open", vscode.Uri.file(path), options);
      }
    }
  }

  private async saveTabs(): Promise<void> {
    const path = this.path;
    if (!path || !this.restored) return;
    // The API does not give a preview's address, so the recorded ones stay for as long as a preview is open.
    const previews = allInputs().some(isPreview)
      ? (await this.server.request("layout/get", { path })).tabs.filter(({ kind }) => kind === "preview")
      : [];
    await this.server.request("layout/set", { path, tabs: [...openTabs(), ...previews] });
  }
}

async function openPreview(address: vscode.Uri): Promise<void> {
  if (address.scheme !== "http" && address.scheme !== "https") return;
  const reachable = await vscode.env.asExternalUri(address);
  await vscode.commands.executeCommand("simpleBrowser.api.open", reachable, { preserveFocus: true });
}

function allInputs(): unknown[] {
  return vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs.map(({ input }) => input));
}

function isPreview(input: unknown): boolean {
  return input instanceof vscode.TabInputWebview && input.viewType.includes("simpleBrowser");
}

function openTabs(): Tab[] {
  return allInputs().flatMap((input): Tab[] => {
    if (input instanceof vscode.TabInputText && input.uri.scheme === "file") {
      return [{ kind: "file", target: input.uri.fsPath }];
    }
    if (input instanceof vscode.TabInputTextDiff && input.original.scheme === VERSION_SCHEME) {
      return [{ kind: "diff", target: input.modified.fsPath }];
    }
    return [];
  });
}
