import * as vscode from "vscode";
import { fileOf, unsavedUris } from "../model/tabs";
import type { Server } from "./server";

/** In characters. A message past the server's 32 MiB would end the connection, and JSON may spend 6 bytes on each. */
const LONGEST_SHARED = 4_000_000;
/** Ends the URI of a document that only says that its file has unsaved changes. */
const STAND_IN = "#unsaved";

export function isStandIn(uri: string): boolean {
  return uri.endsWith(STAND_IN);
}

/** Tells the server what is shown and unsaved, so that it can guard those files and forecast conflicts in them. */
export class Documents implements vscode.Disposable {
  /** By URI. Documents that only a review or another extension has loaded, which may be thousands, are left out. */
  private readonly shared = new Set<string>();
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly server: Server) {
    this.subscriptions = vscode.Disposable.from(
      server.onReady(() => {
        this.shared.clear();
        this.catchUp();
      }),
      vscode.window.onDidChangeVisibleTextEditors(() => this.catchUp()),
      vscode.window.tabGroups.onDidChangeTabs(() => this.catchUp()),
      vscode.workspace.onDidChangeTextDocument((change) => this.changed(change)),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.close(uri.toString())),
      // A change of language closes a document and opens it again.
      vscode.workspace.onDidOpenTextDocument((document) => document.isDirty && this.catchUp()),
    );
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private catchUp(): void {
    const shown = vscode.window.visibleTextEditors.map(({ document }) => document);
    for (const document of [...shown, ...vscode.workspace.textDocuments.filter(({ isDirty }) => isDirty)]) {
      const uri = document.uri.toString();
      if (!this.shared.has(uri) && isShareable(document)) this.open(uri, document.getText(), document.isDirty);
    }
    // Notebooks, custom editors, huge files and new files have no text to share, and must be guarded all the same.
    const standIns = unsavedFileUris().flatMap((uri) => (this.shared.has(uri) ? [] : [uri + STAND_IN]));
    for (const uri of this.shared) if (isStandIn(uri) && !standIns.includes(uri)) this.close(uri);
    for (const uri of standIns) if (!this.shared.has(uri)) this.open(uri, STAND_IN, true);
  }

  private open(uri: string, text: string, isDirty: boolean): void {
    const textDocument = { uri, version: 0 };
    this.shared.add(uri);
    // The server cannot compare a file that is not UTF-8, so it learns of unsaved text in one only from a change.
    this.server.tellOfDocument("didOpen", {
      textDocument: { ...textDocument, languageId: "", text: isDirty ? "\0" : text },
    });
    if (isDirty) this.server.tellOfDocument("didChange", { textDocument, contentChanges: [{ text }] });
    else this.server.tellOfDocument("didSave", { textDocument });
  }

  private close(uri: string): void {
    if (this.shared.delete(uri)) this.server.tellOfDocument("didClose", { textDocument: { uri } });
  }

  private changed({ document, contentChanges: edits }: vscode.TextDocumentChangeEvent): void {
    if (document.uri.scheme !== "file") return;
    const textDocument = { uri: document.uri.toString(), version: document.version };
    // The first edit can arrive before the buffer counts as dirty. Opening it afresh takes back that `didSave`.
    const becameDirty = edits.length === 0 && document.isDirty;
    if (becameDirty || !isShareable(document)) this.close(textDocument.uri);
    if (!this.shared.has(textDocument.uri)) {
      this.catchUp();
      return;
    }
    const contentChanges = edits.map(({ range: { start, end }, text }) => ({ range: { start, end }, text }));
    if (edits.length > 0) this.server.tellOfDocument("didChange", { textDocument, contentChanges });
    // A reload after an agent's write, a revert and an undo all leave a buffer clean without a save.
    if (!document.isDirty) this.server.tellOfDocument("didSave", { textDocument });
  }
}

function isShareable(document: vscode.TextDocument): boolean {
  return (
    document.uri.scheme === "file" && document.offsetAt(new vscode.Position(document.lineCount, 0)) <= LONGEST_SHARED
  );
}

function unsavedFileUris(): string[] {
  return unsavedUris()
    .flatMap((uri) => fileOf(uri) ?? [])
    .map((path) => vscode.Uri.file(path).toString());
}
