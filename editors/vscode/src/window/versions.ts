import * as vscode from "vscode";
import type { Store } from "../model/store";
import type { ChangedFile, DiffParams } from "../protocol";
import type { Server } from "../server/server";

export const VERSION_SCHEME = "ramet-diff";

/** A URI's query: all that is needed to fetch its content again, as after a reload. */
export interface Source {
  readonly request: DiffParams;
  readonly side: "oldContent" | "newContent";
  /** Tells one turn's content from the next one's. */
  readonly stamp?: number;
}

export function versionOf(file: vscode.Uri, source: Source): vscode.Uri {
  return file.with({ scheme: VERSION_SCHEME, query: JSON.stringify(source) });
}

/** Files as they are in a base or were around a turn. It is a file system so that images and encodings work. */
export class Versions implements vscode.FileSystemProvider, vscode.Disposable {
  private readonly contents = new Map<string, Promise<Uint8Array>>();
  /** By worktree: what its fork point from the base depends on, as last seen. */
  private readonly forks = new Map<string, string>();
  private mtime = Date.now();
  private readonly changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changed.event;
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly store: Store,
  ) {
    this.subscriptions = vscode.Disposable.from(
      vscode.workspace.registerFileSystemProvider(VERSION_SCHEME, this, { isCaseSensitive: true, isReadonly: true }),
      store.onDidChange(() => this.followBases()),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.contents.delete(uri.toString())),
    );
  }

  /** Saves a request for a file whose content came with a whole diff. */
  prime(uri: vscode.Uri, file: ChangedFile): void {
    void this.remember(uri, Promise.resolve(file));
  }

  readFile(uri: vscode.Uri): Promise<Uint8Array> {
    const fetch = async (): Promise<ChangedFile | undefined> => {
      await this.server.ready();
      return (await this.server.request("worktree/diff", sourceOf(uri).request)).files[0];
    };
    return this.contents.get(uri.toString()) ?? this.remember(uri, fetch());
  }

  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    return { type: vscode.FileType.File, ctime: 0, mtime: this.mtime, size: (await this.readFile(uri)).length };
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
  private followBases(): void {
    for (const { repo, worktree } of this.store.places()) {
      const { path, base, head, ahead } = worktree;
      const fork = [base, head, ahead].join();
      if ((this.forks.get(path) ?? fork) !== fork) this.refetch({ repo, path });
      this.forks.set(path, fork);
    }
  }

  /** In one request, however many files a review has open. */
  private refetch(worktree: { repo: string; path: string }): void {
    const stale = [...this.contents.keys()]
      .map((key) => vscode.Uri.parse(key))
      .map((uri) => ({ uri, ...sourceOf(uri).request }))
      .filter(({ path, lastTurn }) => path === worktree.path && !lastTurn);
    if (stale.length === 0) return;
    const fetched = this.server
      .request("worktree/diff", { ...worktree, paths: stale.flatMap(({ paths = [] }) => paths) })
      .then(({ files }) => new Map(files.map((file) => [file.path, file])));
    for (const { uri, paths: [path = ""] = [] } of stale)
      void this.remember(
        uri,
        fetched.then((files) => files.get(path)),
      );
    this.mtime++;
    this.changed.fire(stale.map(({ uri }) => ({ type: vscode.FileChangeType.Changed, uri })));
  }
}

function sourceOf(uri: vscode.Uri): Source {
  return JSON.parse(uri.query) as Source;
}

function refuse(): never {
  throw vscode.FileSystemError.NoPermissions();
}
