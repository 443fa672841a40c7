import * as vscode from "vscode";

export function isWebAddress(text: string): boolean {
  return /^https?:\/\/\S+$/i.test(text);
}

/** Given as text, since a `Uri` would lose the escapes of a branch name in it. VS Code takes only http and https so. */
export async function openInBrowser(address: string): Promise<void> {
  await vscode.commands.executeCommand("vscode.open", address);
}
