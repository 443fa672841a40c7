import type * as vscode from "vscode";
import type { Node } from "../model/nodes";
import type { Store } from "../model/store";
import { notify, runs } from "../ui/messages";

/** Asks whether to index this window's projects, where an indexer is configured and the user has not said. */
export function offerIndexing(store: Store): vscode.Disposable {
  const asked = new Set<string>();
  return store.onDidChange(() => {
    for (const { path: repo, name, index } of store.projects) {
      const { command, always } = store.settingsOf(repo).index ?? {};
      const isOpen = index === undefined && Boolean(command) && !always;
      if (!isOpen || asked.has(repo) || !store.isWindowProject(repo)) continue;
      asked.add(repo);
      const answers = (enabled: boolean): (() => undefined) =>
        runs("ramet.index", { kind: "indexing", repo, enabled } satisfies Node);
      void notify("Information", `Index ${name} and each of its new worktrees for agents?`, {
        Yes: answers(true),
        No: answers(false),
      });
    }
  });
}
