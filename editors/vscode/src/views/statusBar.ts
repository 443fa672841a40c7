import * as vscode from "vscode";
import { needsUser } from "../model/attention";
import type { Store } from "../model/store";
import type { Server } from "../server/server";
import { withoutIcons, worktreeName } from "../ui/text";

function item(id: string, name: string, priority: number): vscode.StatusBarItem {
  return Object.assign(vscode.window.createStatusBarItem(id, vscode.StatusBarAlignment.Left, priority), { name });
}

function display(shown: vscode.StatusBarItem, text: string | undefined): void {
  shown.text = text ?? "";
  if (text) shown.show();
  else shown.hide();
}

/** This window's worktree, and how many sessions of any project are waiting, done and working. */
export function showStatusBar(server: Server, store: Store): vscode.Disposable {
  const worktree = item("worktree", "ramet: Worktree", 2);
  worktree.command = "ramet.switch";
  worktree.tooltip = "Switch worktree";
  const counts = item("sessions", "ramet: Sessions", 1);

  const update = (): void => {
    const [current, sessions] = server.status === "ready" ? [store.current, store.sessions] : [undefined, []];
    display(worktree, current && `$(list-tree) ${withoutIcons(worktreeName(current.worktree))}`);

    const waiting = sessions.filter(({ state }) => state === "waiting").length;
    const done = sessions.filter(needsUser).length - waiting;
    const working = sessions.filter(({ state }) => state === "working").length;
    const parts = [
      waiting > 0 && `$(bell-dot) ${waiting} waiting`,
      done > 0 && `$(pass) ${done} done`,
      working > 0 && `$(loading~spin) ${working} working`,
    ];
    display(counts, parts.filter(Boolean).join("  "));
    counts.backgroundColor = waiting > 0 ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    counts.command = waiting + done > 0 ? "ramet.nextNeedingMe" : "ramet.panel.focus";
    counts.tooltip = waiting + done > 0 ? "Go to the next session that needs you" : "Show the sessions";
  };
  return vscode.Disposable.from(worktree, counts, store.onDidChange(update), server.onDidChangeStatus(update));
}
