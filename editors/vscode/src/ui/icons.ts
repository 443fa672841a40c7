import * as vscode from "vscode";
import type { Session, SessionState } from "../protocol";

export function icon(id: string, color?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(id, color === undefined ? undefined : new vscode.ThemeColor(color));
}

const STATE_ICONS: Record<SessionState, vscode.ThemeIcon> = {
  idle: icon("circle-large-outline"),
  working: icon("loading~spin", "charts.blue"),
  waiting: icon("bell-dot", "list.warningForeground"),
  done: icon("pass", "charts.green"),
  exited: icon("circle-slash", "disabledForeground"),
  interrupted: icon("debug-pause", "disabledForeground"),
};

export function sessionIcon({ state, unseen, agent, exitCode }: Session): vscode.ThemeIcon {
  if (state === "exited" && exitCode) return icon("error", "list.errorForeground");
  if (state === "done" && unseen) return icon("pass-filled", "charts.green");
  if (agent === undefined && (state === "idle" || state === "done")) return icon("terminal");
  return STATE_ICONS[state];
}
