import * as vscode from "vscode";
import { cancel } from "./inputs";

interface Draft {
  readonly action: string;
  settle(text: string | undefined): void;
}

/** Text of several lines, which an input box cannot hold, is written in an untitled editor. */
export class Drafts implements vscode.Disposable {
  private readonly open = new Map<vscode.TextDocument, Draft>();
  private readonly opened = new vscode.EventEmitter<void>();
  private readonly subscriptions = vscode.Disposable.from(
    vscode.languages.registerCodeLensProvider(
      { scheme: "untitled" },
      { onDidChangeCodeLenses: this.opened.event, provideCodeLenses: (document) => this.lenses(document) },
    ),
    vscode.commands.registerCommand("ramet.acceptDraft", () => this.close(true)),
    vscode.commands.registerCommand("ramet.discardDraft", () => this.close(false)),
    vscode.workspace.onDidCloseTextDocument((document) => this.open.get(document)?.settle(undefined)),
    vscode.window.onDidChangeActiveTextEditor(() => this.updateContext()),
  );

  /** Resolves to the text when the user presses `action`. */
  async edit(action: string, content: string, language: string): Promise<string> {
    const document = await vscode.workspace.openTextDocument({ content, language });
    const written = new Promise<string | undefined>((settle) => this.open.set(document, { action, settle }));
    await vscode.window.showTextDocument(document);
    this.opened.fire();
    this.updateContext();
    const text = await written;
    this.open.delete(document);
    return text?.trim() ?? cancel();
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private lenses(document: vscode.TextDocument): vscode.CodeLens[] {
    const draft = this.open.get(document);
    if (!draft) return [];
    return [
      { title: `$(check) ${draft.action}`, command: "ramet.acceptDraft" },
      { title: "Discard", command: "ramet.discardDraft" },
    ].map((command) => new vscode.CodeLens(new vscode.Range(0, 0, 0, 0), command));
  }

  private async close(accepted: boolean): Promise<void> {
    const document = vscode.window.activeTextEditor?.document;
    const draft = document && this.open.get(document);
    if (!draft) return;
    const text = accepted ? document.getText() : undefined;
    this.open.delete(document);
    await vscode.commands.executeCommand("workbench.action.revertAndCloseActiveEditor");
    draft.settle(text);
  }

  private updateContext(): void {
    const document = vscode.window.activeTextEditor?.document;
    void vscode.commands.executeCommand(
      "setContext",
      "ramet.inDraft",
      document !== undefined && this.open.has(document),
    );
  }
}
