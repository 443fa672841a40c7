import { realpath, stat } from "node:fs/promises";
import { dirname, join, sep } from "node:path";
import * as vscode from "vscode";

export function contains(folder: string, path: string): boolean {
  return (path + sep).startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** The server's paths are canonical, and the editor's may run through a symbolic link. */
export function canonical(uri: vscode.Uri): Promise<string> {
  return realpath(uri.fsPath).catch(() => uri.fsPath);
}

/** The folder alone says nothing, since a late write makes it again. */
export function isCheckout(folder: string): Promise<boolean> {
  return stat(join(folder, ".git")).then(
    () => true,
    (error: unknown) => (error as NodeJS.ErrnoException).code !== "ENOENT",
  );
}

/** The nearest folder around a file whose `.git` is a file, as a linked worktree's is. */
export async function linkedWorktreeOf(file: string): Promise<string | undefined> {
  let folder = await realpath(dirname(file)).catch(() => dirname(file));
  for (; folder !== dirname(folder); folder = dirname(folder)) {
    if ((await stat(join(folder, ".git")).catch(() => undefined))?.isFile()) return folder;
  }
  return undefined;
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
