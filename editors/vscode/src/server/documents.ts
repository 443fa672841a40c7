import * as vscode from "vscode";
import type * as lsp from "vscode-languageserver-protocol";
import type { Server } from "./server";

/** Tells the server what is open and unsaved, so that it can guard those files and forecast conflicts in them. */
export function shareDocuments(server: Server): vscode.Disposable {
  const identify = ({ uri, version }: vscode.TextDocument): lsp.VersionedTextDocumentIdentifier => ({
    uri: uri.toString(),
    version,
  });
  const onDisk = (document: vscode.TextDocument): boolean => document.uri.scheme === "file";
  // A reload after an agent's write, a revert and an undo all leave a buffer clean without a save.
  const tellIfClean = (document: vscode.TextDocument): void => {
    if (!document.isDirty) server.tellOfDocument("didSave", { textDocument: identify(document) });
  };
  const opened = (document: vscode.TextDocument): void => {
    if (!onDisk(document)) return;
    const textDocument = { ...identify(document), languageId: document.languageId, text: document.getText() };
    server.tellOfDocument("didOpen", { textDocument });
    tellIfClean(document);
  };
  const closed = (document: vscode.TextDocument): void => {
    if (onDisk(document)) server.tellOfDocument("didClose", { textDocument: identify(document) });
  };
  const changed = ({ document, contentChanges: edits }: vscode.TextDocumentChangeEvent): void => {
    if (!onDisk(document)) return;
    if (edits.length > 0) {
      const contentChanges = edits.map(({ range: { start, end }, text }) => ({ range: { start, end }, text }));
      server.tellOfDocument("didChange", { textDocument: identify(document), contentChanges });
    } else if (document.isDirty) {
      // The first edit can arrive before the buffer counts as dirty. Opening it afresh takes back that `didSave`.
      closed(document);
      opened(document);
    }
    tellIfClean(document);
  };

  return vscode.Disposable.from(
    server.onReady(() => vscode.workspace.textDocuments.forEach(opened)),
    vscode.workspace.onDidOpenTextDocument(opened),
    vscode.workspace.onDidChangeTextDocument(changed),
    vscode.workspace.onDidCloseTextDocument(closed),
  );
}

/** Shows the server's diagnostics as squiggles and Problems. */
export function showDiagnostics(server: Server): vscode.Disposable {
  const collection = vscode.languages.createDiagnosticCollection("ramet");
  return vscode.Disposable.from(
    collection,
    server.onDidChangeStatus(() => collection.clear()),
    server.on("textDocument/publishDiagnostics", ({ uri, diagnostics }) =>
      collection.set(vscode.Uri.parse(uri), diagnostics.map(toDiagnostic)),
    ),
  );
}

/** In the order of LSP's numbers, which start at 1. */
const SEVERITIES = ["Error", "Warning", "Information", "Hint"] as const;

function toDiagnostic({ range, message, severity = 2, relatedInformation }: lsp.Diagnostic): vscode.Diagnostic {
  const diagnostic = new vscode.Diagnostic(
    toRange(range),
    message,
    vscode.DiagnosticSeverity[SEVERITIES[severity - 1] ?? "Warning"],
  );
  diagnostic.source = "ramet";
  diagnostic.relatedInformation = relatedInformation?.map(
    ({ location: { uri, range }, message }) =>
      new vscode.DiagnosticRelatedInformation(new vscode.Location(vscode.Uri.parse(uri), toRange(range)), message),
  );
  return diagnostic;
}

function toRange({ start, end }: lsp.Range): vscode.Range {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}
