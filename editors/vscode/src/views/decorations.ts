import * as vscode from "vscode";
import type { FileStatus } from "../protocol";

const SCHEME = "ramet-row";

function decoration(badge: string, tooltip: string, color: string): vscode.FileDecoration {
  return new vscode.FileDecoration(badge, tooltip, new vscode.ThemeColor(color));
}

type Mark = FileStatus | "conflict";

const MARKS: Record<Mark, vscode.FileDecoration> = {
  added: decoration("A", "Added", "gitDecoration.addedResourceForeground"),
  modified: decoration("M", "Modified", "gitDecoration.modifiedResourceForeground"),
  deleted: decoration("D", "Deleted", "gitDecoration.deletedResourceForeground"),
  renamed: decoration("R", "Renamed", "gitDecoration.renamedResourceForeground"),
  conflict: decoration("!", "Heading for a conflict", "list.warningForeground"),
};

/** A row's `resourceUri`, which gives it its file icon and the same letter and colour as in Source Control. */
export function marked(path: string, mark: Mark): vscode.Uri {
  return vscode.Uri.from({ scheme: SCHEME, path, query: mark });
}

export function decorateRows(): vscode.Disposable {
  return vscode.window.registerFileDecorationProvider({
    provideFileDecoration: ({ scheme, query }) => (scheme === SCHEME ? MARKS[query as Mark] : undefined),
  });
}
