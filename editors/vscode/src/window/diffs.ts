import { basename, join } from "node:path";
import * as vscode from "vscode";
import { type Place, target } from "../model/nodes";
import type { Store } from "../model/store";
import type { ChangedFile, Diff, DiffParams } from "../protocol";
import type { Server } from "../server/server";
import { choice, pickOne } from "../ui/inputs";
import { notify, withProgress } from "../ui/messages";
import { worktreeName } from "../ui/text";
import { type Source, VERSION_SCHEME, versionOf, Versions } from "./versions";

/** The multi-file diff loads every file before it shows the first, which takes minutes for thousands. */
const MOST_REVIEWED = 200;
/** In workspace state, since their tabs outlast a reload. */
const REVIEWS = "reviews";

/** Diff editors for a worktree's changes. */
export class Diffs implements vscode.Disposable {
  /** By title, since the API tells nothing else of a multi-file diff's tab. */
  private readonly reviews: Map<string, Place>;
  private readonly versions: Versions;
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly server: Server,
    store: Store,
    private readonly memory: vscode.Memento,
  ) {
    this.reviews = new Map(memory.get<[string, Place][]>(REVIEWS, []));
    const showFinishButton = (): void => {
      const place = this.reviewed;
      const finish = place && !place.worktree.isMain && store.finish(place.repo);
      void vscode.commands.executeCommand("setContext", "ramet.reviewFinish", finish);
    };
    this.versions = new Versions(server, store);
    this.subscriptions = vscode.Disposable.from(
      this.versions,
      store.onDidLoad(showFinishButton),
      vscode.window.tabGroups.onDidChangeTabs(showFinishButton),
      vscode.window.tabGroups.onDidChangeTabGroups(showFinishButton),
    );
  }

  /** The worktree whose review is the active tab. */
  get reviewed(): Place | undefined {
    const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
    return tab && this.reviews.get(titleOf(tab));
  }

  /** Opens the multi-file diff of a worktree against its base, or of its last turn. */
  async review(place: Place, lastTurn: boolean): Promise<void> {
    const name = worktreeName(place.worktree);
    const request = { ...target(place), lastTurn };
    const read = (params: DiffParams): Promise<Diff> =>
      withProgress(this.server, `Reading ${name}`, "worktree/diff", params);
    const { files: all } = await read({ ...request, contents: false });
    if (all.length === 0) {
      void notify("Information", lastTurn ? `The last turn in ${name} changed nothing.` : `${name} has no changes.`);
      return;
    }
    const paths = all.length > MOST_REVIEWED ? await pickPart(all.map(({ path }) => path)) : undefined;
    const { files, base } = await read({ ...request, paths });
    const stamp = lastTurn ? Date.now() : undefined;
    const resources = files.map((file) => {
      const sides = sidesOf(place, file, stamp);
      for (const uri of sides) if (uri?.scheme === VERSION_SCHEME) this.versions.prime(uri, file);
      return [onDisk(place, file.path), ...sides];
    });
    const title = lastTurn ? `${name}: last turn` : `${name} ↔ ${base ?? "base"}`;
    await closeTabs((other) => other === title);
    const open = allTabs().map(titleOf);
    for (const other of this.reviews.keys()) if (!open.includes(other)) this.reviews.delete(other);
    this.reviews.set(title, place);
    void this.memory.update(REVIEWS, [...this.reviews]);
    await vscode.commands.executeCommand("vscode.changes", title, resources);
  }

  /** Closes the reviews of a worktree that is gone. */
  closeAll({ worktree }: Place): Promise<void> {
    return closeTabs((title) => this.reviews.get(title)?.worktree.path === worktree.path);
  }

  async open(place: Place, file: ChangedFile, options: vscode.TextDocumentShowOptions = {}): Promise<void> {
    const [before, after] = sidesOf(place, file);
    const title = `${basename(file.path)} (${worktreeName(place.worktree)})`;
    if (before && after) await vscode.commands.executeCommand("vscode.diff", before, after, title, options);
    else await vscode.commands.executeCommand("vscode.open", before ?? after, options, title);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }
}

export function onDisk({ worktree }: Place, path: string): vscode.Uri {
  return vscode.Uri.file(join(worktree.path, path));
}

function pickPart(paths: readonly string[]): Promise<string[]> {
  const choices = Array.from({ length: Math.ceil(paths.length / MOST_REVIEWED) }, (_, index) => {
    const start = index * MOST_REVIEWED;
    const part = paths.slice(start, start + MOST_REVIEWED);
    return choice(part, {
      label: `Files ${start + 1} to ${start + part.length}`,
      description: [part[0], part.at(-1)].join(" … "),
    });
  });
  return pickOne(`${paths.length} files are too many for one editor. Which part?`, choices);
}

/** Against the base the new side is the real file, so that it can be edited. With a `stamp` it is the last turn's. */
function sidesOf(place: Place, file: ChangedFile, stamp?: number): [vscode.Uri | undefined, vscode.Uri | undefined] {
  const request = { ...target(place), paths: [file.path], lastTurn: stamp !== undefined };
  const served = (side: Source["side"], path: string): vscode.Uri =>
    versionOf(onDisk(place, path), { request, side, stamp });
  const after = request.lastTurn ? served("newContent", file.path) : onDisk(place, file.path);
  return [
    file.status === "added" ? undefined : served("oldContent", file.oldPath ?? file.path),
    file.status === "deleted" ? undefined : after,
  ];
}

/** VS Code adds the number of files to the label. */
function titleOf({ label }: vscode.Tab): string {
  return label.replace(/ \([^()]*\)$/, "");
}

export function allTabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs);
}

async function closeTabs(matches: (title: string) => boolean): Promise<void> {
  await vscode.window.tabGroups.close(allTabs().filter((tab) => !tab.isDirty && matches(titleOf(tab))));
}
