import * as vscode from "vscode";
import type * as lsp from "vscode-languageserver-protocol";
import { isStandIn } from "./documents";
import type { Server } from "./server";

/** Shows the server's diagnostics as squiggles and Problems. */
export function showDiagnostics(server: Server): vscode.Disposable {
  const collection = vscode.languages.createDiagnosticCollection("ramet");
  return vscode.Disposable.from(
    collection,
    server.onDidChangeStatus(() => collection.clear()),
    server.on("textDocument/publishDiagnostics", ({ uri, diagnostics }) => {
      if (!isStandIn(uri)) collection.set(vscode.Uri.parse(uri), diagnostics.map(toDiagnostic));
    }),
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
