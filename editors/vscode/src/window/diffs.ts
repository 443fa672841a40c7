import { basename, join } from "node:path";
import * as vscode from "vscode";
import { type Place, target } from "../model/nodes";
import type { ChangedFile, DiffParams } from "../protocol";
import type { Server } from "../server/server";
import { notify, withProgress } from "../ui/messages";
import { worktreeName } from "../ui/text";

export const DIFF_SCHEME = "ramet-diff";

/** A URI's query: all that is needed to fetch its content again, as after a reload. */
interface Source {
  readonly request: DiffParams;
  readonly side: "oldContent" | "newContent";
  /** Tells one turn's content from the next one's. */
  readonly stamp?: number;
}

/** Diff editors for a worktree's changes, and the read-only files that are their other side. */
export class Diffs implements vscode.FileSystemProvider, vscode.Disposable {
  private readonly contents = new Map<string, Promise<Uint8Array>>();
  private version = Date.now();
  private readonly changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changed.event;
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly server: Server) {
    this.subscriptions = vscode.Disposable.from(
      vscode.workspace.registerFileSystemProvider(DIFF_SCHEME, this, { isCaseSensitive: true, isReadonly: true }),
      server.on("worktree/changed", ({ repo }) => this.forgetBases(repo)),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.contents.delete(uri.toString())),
    );
  }

  /** Opens the multi-file diff of a worktree against its base, or of its last turn. */
  async review(place: Place, lastTurn: boolean): Promise<void> {
    const name = worktreeName(place.worktree);
    const request = { ...target(place), lastTurn };
    const { files, base } = await withProgress(this.server, `Reading ${name}`, "worktree/diff", request);
    if (files.length === 0) {
      void notify("Information", lastTurn ? `The last turn in ${name} changed nothing.` : `${name} has no changes.`);
      return;
    }
    const stamp = lastTurn ? Date.now() : undefined;
    const resources = files.map((file) => {
      const sides = this.sides(place, file, stamp);
      for (const uri of sides) if (uri?.scheme === DIFF_SCHEME) void this.remember(uri, Promise.resolve(file));
      return [vscode.Uri.file(join(place.worktree.path, file.path)), ...sides];
    });
    const title = lastTurn ? `${name}: last turn` : `${name} ↔ ${base ?? "base"}`;
    await this.closeReviews(title);
    await vscode.commands.executeCommand("vscode.changes", title, resources);
  }

  /** Closes the reviews of a worktree that is gone. */
  async closeAll({ worktree }: Place): Promise<void> {
    const name = worktreeName(worktree);
    await this.closeReviews(`${name} ↔ `, `${name}: last turn`);
  }

  async open(place: Place, file: ChangedFile, options: vscode.TextDocumentShowOptions = {}): Promise<void> {
    const [before, after] = this.sides(place, file);
    const title = `${basename(file.path)} (${worktreeName(place.worktree)})`;
    if (before && after) await vscode.commands.executeCommand("vscode.diff", before, after, title, options);
    else await vscode.commands.executeCommand("vscode.open", before ?? after, options, title);
  }

  readFile(uri: vscode.Uri): Promise<Uint8Array> {
    const fetch = async (): Promise<ChangedFile | undefined> => {
      await this.server.ready();
      return (await this.server.request("worktree/diff", sourceOf(uri).request)).files[0];
    };
    return this.contents.get(uri.toString()) ?? this.remember(uri, fetch());
  }

  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    return { type: vscode.FileType.File, ctime: 0, mtime: this.version, size: (await this.readFile(uri)).length };
  }

  watch(): vscode.Disposable {
    return vscode.Disposable.from();
  }

  readonly readDirectory = refuse;
  readonly createDirectory = refuse;
  readonly writeFile = refuse;
  readonly delete = refuse;
  readonly rename = refuse;

  dispose(): void {
    this.subscriptions.dispose();
  }

  /** Against the base the new side is the real file, so that it can be edited. With a `stamp` it is the last turn's. */
  private sides(place: Place, file: ChangedFile, stamp?: number): [vscode.Uri | undefined, vscode.Uri | undefined] {
    const request = { ...target(place), paths: [file.path], lastTurn: stamp !== undefined };
    const onDisk = (path: string): vscode.Uri => vscode.Uri.file(join(place.worktree.path, path));
    const served = (side: Source["side"], path: string): vscode.Uri =>
      onDisk(path).with({ scheme: DIFF_SCHEME, query: JSON.stringify({ request, side, stamp } satisfies Source) });
    const after = request.lastTurn ? served("newContent", file.path) : onDisk(file.path);
    return [
      file.status === "added" ? undefined : served("oldContent", file.oldPath ?? file.path),
      file.status === "deleted" ? undefined : after,
    ];
  }

  private remember(uri: vscode.Uri, fetched: Promise<ChangedFile | undefined>): Promise<Uint8Array> {
    const content = fetched.then(async (file) => {
      // A file that no longer differs from the base is its own old side.
      if (!file) return vscode.workspace.fs.readFile(uri.with({ scheme: "file", query: "" }));
      const encoded = file[sourceOf(uri).side];
      if (encoded === undefined) throw vscode.FileSystemError.Unavailable(`${file.path} is too large to compare.`);
      return Buffer.from(encoded, "base64");
    });
    this.contents.set(uri.toString(), content);
    content.catch(() => this.contents.delete(uri.toString()));
    return content;
  }

  /** A sync or a rebase moves the base under the diffs that are open. */
  private forgetBases(repo: string): void {
    const stale = [...this.contents.keys()]
      .map((key) => vscode.Uri.parse(key))
      .filter((uri) => sourceOf(uri).request.repo === repo && !sourceOf(uri).request.lastTurn);
    for (const uri of stale) this.contents.delete(uri.toString());
    this.version++;
    this.changed.fire(stale.map((uri) => ({ type: vscode.FileChangeType.Changed, uri })));
  }

  private async closeReviews(...titles: string[]): Promise<void> {
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    await vscode.window.tabGroups.close(
      tabs.filter((tab) => !tab.isDirty && titles.some((title) => tab.label.startsWith(title))),
    );
  }
}

function sourceOf(uri: vscode.Uri): Source {
  return JSON.parse(uri.query) as Source;
}

function refuse(): never {
  throw vscode.FileSystemError.NoPermissions();
}
