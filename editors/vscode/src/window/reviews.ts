import { basename } from "node:path";
import * as vscode from "vscode";
import type { Place } from "../model/nodes";
import { contains, isCheckout } from "../model/paths";
import type { Store } from "../model/store";
import { allTabs, saveFiles, unsavedFiles } from "../model/tabs";

interface Review extends Place {
  /** The files that it shows, by their full paths. */
  readonly files?: readonly string[];
}

/** In workspace state, since their tabs outlast a reload. */
const REVIEWS = "reviews";
const SAVE = "workbench.action.files.save";
const SAVE_WITHOUT_FORMATTING = "workbench.action.files.saveWithoutFormatting";

/** The tabs that review a whole worktree: whose each is, and what saving it writes. */
export class Reviews implements vscode.Disposable {
  /** By title, since the API tells nothing else of a multi-file diff's tab. */
  private readonly byTitle: Map<string, Review>;
  private saveCommands?: vscode.Disposable;
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly store: Store,
    private readonly memory: vscode.Memento,
  ) {
    this.byTitle = new Map(memory.get<[string, Review][]>(REVIEWS, []));
    this.subscriptions = vscode.Disposable.from(
      store.onDidLoad(() => this.followActiveTab()),
      vscode.window.tabGroups.onDidChangeTabs(() => this.followActiveTab()),
      vscode.window.tabGroups.onDidChangeTabGroups(() => this.followActiveTab()),
    );
    this.followActiveTab();
  }

  /** The review that is the active tab. */
  get active(): Review | undefined {
    const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
    return tab && this.byTitle.get(titleOf(tab));
  }

  /** Each row is a file, and its old and new sides. */
  async open(place: Place, subject: string, rows: [vscode.Uri, ...(vscode.Uri | undefined)[]][]): Promise<void> {
    const title = this.titleFor(place, subject);
    await closeTabs([title]);
    // An earlier tab with unsaved edits has stayed, and has the same title.
    const earlier = allTabs().some((tab) => titleOf(tab) === title) ? this.byTitle.get(title)?.files : undefined;
    const files = [...new Set([...(earlier ?? []), ...rows.map(([file]) => file.path)])];
    this.byTitle.set(title, { ...place, files });
    void this.memory.update(REVIEWS, [...this.byTitle]);
    await vscode.commands.executeCommand("vscode.changes", title, rows);
  }

  /** Closes and forgets the reviews of worktrees that are gone. */
  async closeRemoved(): Promise<void> {
    const removed: string[] = [];
    for (const [title, { worktree }] of this.byTitle) if (!(await isCheckout(worktree.path))) removed.push(title);
    if (removed.length === 0) return;
    await closeTabs(removed);
    const open = allTabs().map(titleOf);
    for (const title of removed) if (!open.includes(title)) this.byTitle.delete(title);
    await this.memory.update(REVIEWS, [...this.byTitle]);
  }

  dispose(): void {
    this.releaseSave();
    this.subscriptions.dispose();
  }

  /** A title stays with its worktree even while its tab is closed, since a closed tab can be reopened. */
  private titleFor({ repo, worktree: { path } }: Place, subject: string): string {
    const isFree = (title: string): boolean => (this.byTitle.get(title)?.worktree.path ?? path) === path;
    return [subject, `${subject} · ${basename(repo)}`].find(isFree) ?? `${subject} · ${path}`;
  }

  private followActiveTab(): void {
    const review = this.active;
    const finish = review && !review.worktree.isMain && this.store.finish(review.repo);
    void vscode.commands.executeCommand("setContext", "ramet.reviewFinish", finish);
    if (review) this.takeOverSave();
    else this.releaseSave();
  }

  /**
   * VS Code's own Save writes every file of a multi-file diff, edited or not: it formats them, changes their line ends
   * and brings back those that were deleted. A command registered under the same name stands in until it is disposed
   * of, for the menu and any key alike.
   */
  private takeOverSave(): void {
    const standIn = (command: string, save: (isShown: (path: string) => boolean) => Promise<void>): vscode.Disposable =>
      vscode.commands.registerCommand(command, async (...args: unknown[]) => {
        const review = this.active;
        if (review) return save((path) => review.files?.includes(path) ?? contains(review.worktree.path, path));
        // The key was pressed in another tab, before word of the change of tab had come.
        this.releaseSave();
        await vscode.commands.executeCommand(command, ...args);
      });
    this.saveCommands ??= vscode.Disposable.from(
      standIn(SAVE, saveFiles),
      standIn(SAVE_WITHOUT_FORMATTING, saveWithoutFormatting),
    );
  }

  private releaseSave(): void {
    this.saveCommands?.dispose();
    this.saveCommands = undefined;
  }
}

/** No API saves without formatting, and the command acts on the active tab. */
async function saveWithoutFormatting(isShown: (path: string) => boolean): Promise<void> {
  for (const uri of await unsavedFiles(isShown)) {
    await vscode.window.showTextDocument(uri);
    await vscode.commands.executeCommand(SAVE_WITHOUT_FORMATTING);
    await vscode.commands.executeCommand("workbench.action.openPreviousRecentlyUsedEditorInGroup");
  }
}

/** VS Code adds the number of files to the label. */
function titleOf({ label }: vscode.Tab): string {
  return label.replace(/ \([^()]*\)$/, "");
}

async function closeTabs(titles: readonly string[]): Promise<void> {
  const tabs = allTabs().filter((tab) => !tab.isDirty && titles.includes(titleOf(tab)));
  await vscode.window.tabGroups.close(tabs, true);
}
