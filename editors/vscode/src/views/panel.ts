import * as vscode from "vscode";
import { byUrgency, isShown, needsUser, urgentFirst } from "../model/attention";
import { ChangedFiles } from "../model/changedFiles";
import type { Place, Row } from "../model/nodes";
import type { Store } from "../model/store";
import type { Project, Session } from "../protocol";

import type { Server } from "../server/server";
import { count } from "../ui/text";
import { decorateRows } from "./decorations";
import { lookOf } from "./rows";

/** The tree in the activity bar: projects, their worktrees, and each one's sessions and changed files. */
export class Panel implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<Row | undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView("ramet.panel", { treeDataProvider: this });
  /** By worktree, so that a write refreshes one list of files and not the whole tree. */
  private readonly changesRows = new Map<string, Row>();
  private readonly files: ChangedFiles;
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly store: Store,
  ) {
    this.files = new ChangedFiles(server);
    this.subscriptions = vscode.Disposable.from(
      this.view,
      this.files,
      decorateRows(),
      store.onDidChange(() => this.refresh()),
      server.onDidChangeStatus(() => this.refresh()),
      this.files.onDidChange((worktree) => {
        const row = this.changesRows.get(worktree);
        if (row) this.changed.fire(row);
      }),
      this.view.onDidExpandElement(({ element }) => this.remember(element, true)),
      this.view.onDidCollapseElement(({ element }) => this.remember(element, false)),
    );
  }

  getTreeItem(row: Row): vscode.TreeItem {
    return Object.assign(new vscode.TreeItem(""), lookOf(this.store, row));
  }

  async getChildren(row?: Row): Promise<Row[]> {
    switch (row?.kind) {
      case undefined:
        return this.roots();
      case "project":
        return this.inProject(row.project);
      case "elsewhere":
        return sessionRows(this.strays());
      case "worktree":
        return this.inWorktree(row.place);
      case "changes":
        return this.files.follow(row.place);
      case "session":
        return (this.store.queues.get(row.session.id)?.items ?? []).map((item) => ({ ...row, kind: "queued", item }));
      default:
        return [];
    }
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private refresh(): void {
    const value = this.server.status === "ready" ? this.store.sessions.filter(needsUser).length : 0;
    this.view.badge = { value, tooltip: `${count(value, "session")} ${value === 1 ? "needs" : "need"} you` };
    this.changed.fire(undefined);
  }

  /** No rows means that the welcome view named by `ramet.welcome` shows. */
  private async roots(): Promise<Row[]> {
    await this.store.loaded;
    const welcome = this.welcome();
    void vscode.commands.executeCommand("setContext", "ramet.welcome", welcome);
    if (welcome) return [];
    this.changesRows.clear();
    const isHere = ({ path }: Project): number => Number(this.store.isWindowProject(path));
    const projects = urgentFirst(
      this.store.projects.toSorted((a, b) => isHere(b) - isHere(a)),
      (project) => this.store.sessionsOf(project),
    ).map((project): Row => ({ kind: "project", project }));
    const problems = this.store.folders.flatMap(({ problem }): Row[] =>
      problem ? [{ kind: "problem", message: problem }] : [],
    );
    return [...problems, ...projects, ...(this.strays().some(isShown) ? [{ kind: "elsewhere" } as const] : [])];
  }

  private welcome(): string | undefined {
    const { projects, sessions, folders, current } = this.store;
    if (this.server.status !== "ready") return this.server.status;
    if (sessions.length > 0 || folders.some(({ problem }) => problem)) return undefined;
    if (projects.length === 0) return "noProject";
    const isBare = current && projects.length === 1 && this.store.places().length === 1;
    return isBare && this.notes(current.repo).length === 0 ? "noTask" : undefined;
  }

  private async inProject(project: Project): Promise<Row[]> {
    const { store } = this;
    if (!project.isRepository || project.missing) return sessionRows(store.sessionsOf(project));
    if (!store.repositories.has(project.path)) await store.refreshRepository(project.path);
    const tasksFirst = store.places(project.path).sort((a, b) => Number(a.worktree.isMain) - Number(b.worktree.isMain));
    const places = urgentFirst(tasksFirst, (place) => store.sessionsIn(place));
    const homeless = store
      .sessionsOf(project)
      .filter((session) => !places.some(({ worktree }) => worktree.path === session.worktree));
    return [
      ...this.notes(project.path),
      ...places.map((place): Row => ({ kind: "worktree", place })),
      ...sessionRows(homeless),
    ];
  }

  private notes(repo: string): Row[] {
    const { problem, settings } = this.store.repositories.get(repo) ?? {};
    if (problem !== undefined) return [{ kind: "problem", message: problem }];
    return settings?.untrusted.length ? [{ kind: "untrusted", repo }] : [];
  }

  private inWorktree(place: Place): Row[] {
    const rows = sessionRows(this.store.sessionsIn(place));
    if (!place.worktree.dirty && place.worktree.ahead === 0) return rows;
    const changes: Row = { kind: "changes", place };
    this.changesRows.set(place.worktree.path, changes);
    return [...rows, changes];
  }

  /** Sessions that no open project holds. */
  private strays(): Session[] {
    const held = new Set(this.store.projects.flatMap((project) => this.store.sessionsOf(project)));
    return this.store.sessions.filter((session) => !held.has(session));
  }

  private remember(row: Row, expanded: boolean): void {
    if (row.kind === "changes" && !expanded) this.files.unfollow(row.place);
    if (row.kind !== "project") return;
    this.server.inBackground(() => this.server.request("project/update", { repo: row.project.path, expanded }));
  }
}

function sessionRows(sessions: readonly Session[]): Row[] {
  return byUrgency(sessions.filter(isShown)).map((session) => ({ kind: "session", session }));
}
