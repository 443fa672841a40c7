import { realpath } from "node:fs/promises";
import { sep } from "node:path";
import * as vscode from "vscode";

export function contains(folder: string, path: string): boolean {
  return (path + sep).startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** The server's paths are canonical, and the editor's may run through a symbolic link. */
export function canonical(uri: vscode.Uri): Promise<string> {
  return realpath(uri.fsPath).catch(() => uri.fsPath);
}

/** A folder of this window. */
export interface Folder {
  readonly index: number;
  readonly path: string;
}

export function windowFolders(): Promise<Folder[]> {
  const folders = vscode.workspace.workspaceFolders?.filter(({ uri }) => uri.scheme === "file") ?? [];
  return Promise.all(folders.map(async ({ index, uri }) => ({ index, path: await canonical(uri) })));
}
