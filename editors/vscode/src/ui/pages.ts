import * as vscode from "vscode";

const SCHEME = "ramet-text";

/** Read-only text in an editor tab. It is held in memory alone, as terminal content must be. */
export class Pages implements vscode.Disposable {
  private readonly texts = new Map<string, string>();
  private serial = 0;
  private readonly subscriptions = vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent: ({ query }) => this.texts.get(query) ?? "",
    }),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => uri.scheme === SCHEME && this.texts.delete(uri.query)),
  );

  async show(title: string, text: string, preserveFocus = false): Promise<void> {
    const query = String(++this.serial);
    this.texts.set(query, text);
    await vscode.window.showTextDocument(vscode.Uri.from({ scheme: SCHEME, path: title.replaceAll("/", "∕"), query }), {
      preserveFocus,
    });
  }

  dispose(): void {
    this.subscriptions.dispose();
  }
}
