import { isAbsolute } from "node:path";
import * as vscode from "vscode";
import { canonical } from "./paths";

export function allTabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs);
}

/** What a tab edits: for a diff its new side, and for a three-way merge its result. */
export function uriOf({ input }: vscode.Tab): vscode.Uri | undefined {
  const { uri, modified, result } = (input ?? {}) as Partial<Record<"uri" | "modified" | "result", vscode.Uri>>;
  return uri ?? modified ?? result;
}

/** The file that saving would write. An untitled document has one if it was opened by a name, as by `code new.txt`. */
export function fileOf({ scheme, path }: vscode.Uri): string | undefined {
  return scheme === "file" || (scheme === "untitled" && isAbsolute(path)) ? path : undefined;
}

/** All that holds unsaved changes. A notebook is known only by its tab, and a file edited in a review may have none. */
export function unsavedUris(): vscode.Uri[] {
  const uris = [
    ...allTabs().flatMap((tab) => (tab.isDirty ? (uriOf(tab) ?? []) : [])),
    ...vscode.workspace.textDocuments
      .filter(({ isDirty, isUntitled, uri }) => isDirty && (isUntitled || uri.scheme === "file"))
      .map(({ uri }) => uri),
  ];
  return [...new Map(uris.map((uri) => [uri.toString(), uri])).values()];
}

export function documentAt<T extends { readonly uri: vscode.Uri }>(
  documents: readonly T[],
  uri: vscode.Uri,
): T | undefined {
  return documents.find((document) => document.uri.toString() === uri.toString());
}

/** Saves the unsaved files that `matches` picks by their canonical paths, and no others. */
export async function saveFiles(matches: (path: string) => boolean): Promise<void> {
  for (const uri of await unsavedFiles(matches)) {
    await (documentAt(vscode.workspace.textDocuments, uri)?.save() ?? vscode.workspace.save(uri));
  }
}

export async function unsavedFiles(matches: (path: string) => boolean): Promise<vscode.Uri[]> {
  const uris = unsavedUris().filter(fileOf);
  const paths = await Promise.all(uris.map(canonical));
  return uris.filter((_, index) => matches(paths[index] ?? ""));
}
