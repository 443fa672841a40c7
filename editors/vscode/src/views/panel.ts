import * as vscode from "vscode";
import { byUrgency, isShown, needsUser, urgentFirst } from "../model/attention";
import { ChangedFiles } from "../model/changedFiles";
import { Coalescer } from "../model/coalesce";
import type { Place, Row } from "../model/nodes";
import type { Store } from "../model/store";
import type { Project, Session } from "../protocol";
import type { Server } from "../server/server";
import { count } from "../ui/text";
import { decorateRows } from "./decorations";
import { lookOf } from "./rows";
import { type Look, type RowSource, Tree } from "./tree";

/** The tree in the activity bar: projects, their worktrees, and each one's sessions and changed files. */
export class Panel implements RowSource, vscode.Disposable {
  private readonly tree = new Tree(this);
  private readonly view = vscode.window.createTreeView("ramet.panel", { treeDataProvider: this.tree });
  private readonly redraws = new Coalescer();
  private readonly files: ChangedFiles;
  private shownWelcome?: string;
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly store: Store,
  ) {
    const redraw = (): void => this.redraws.pace("panel", () => store.loaded.then(() => this.redraw()));
    this.files = new ChangedFiles(server);
    this.subscriptions = vscode.Disposable.from(
      this.view,
      this.files,
      decorateRows(),
      store.onDidChange(redraw),
      server.onDidChangeStatus(redraw),
      this.files.onDidChange(redraw),
      this.view.onDidExpandElement(({ element }) => this.toggled(element.row, true)),
      this.view.onDidCollapseElement(({ element }) => this.toggled(element.row, false)),
    );
  }

  async load(row?: Row): Promise<void> {
    await this.store.loaded;
    if (row?.kind === "changes") await this.files.follow(row.place);
    if (row?.kind === "project" && hasWorktrees(row.project) && !this.store.repositories.has(row.project.path)) {
      await this.store.refreshRepository(row.project.path);
    }
  }

  rowsUnder(row?: Row): Row[] {
    switch (row?.kind) {
      case undefined:
        return this.welcome() ? [] : this.roots();
      case "project":
        return this.inProject(row.project);
      case "elsewhere":
        return sessionRows(this.strays());
      case "worktree":
        return this.inWorktree(row.place);
      case "changes":
        return this.files.rowsOf(row.place);
      case "session":
        return (this.store.queues.get(row.session.id)?.items ?? []).map((item) => ({ ...row, kind: "queued", item }));
      default:
        return [];
    }
  }

  lookOf(row: Row): Look {
    return lookOf(this.store, row);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private redraw(): void {
    const value = this.server.status === "ready" ? this.store.sessions.filter(needsUser).length : 0;
    this.view.badge = { value, tooltip: `${count(value, "session")} ${value === 1 ? "needs" : "need"} you` };
    // With no rows, the welcome view of this name shows.
    const welcome = this.welcome();
    if (welcome !== this.shownWelcome) void vscode.commands.executeCommand("setContext", "ramet.welcome", welcome);
    this.shownWelcome = welcome;
    const listed = new Set(this.store.places().map(({ worktree }) => worktree.path));
    this.files.unfollow((path) => !listed.has(path));
    this.tree.update();
  }

  private roots(): Row[] {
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

  private inProject(project: Project): Row[] {
    const { store } = this;
    if (!hasWorktrees(project)) return sessionRows(store.sessionsOf(project));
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
    return place.worktree.dirty || place.worktree.ahead > 0 ? [...rows, { kind: "changes", place }] : rows;
  }

  /** Sessions that no open project holds. */
  private strays(): Session[] {
    const held = new Set(this.store.projects.flatMap((project) => this.store.sessionsOf(project)));
    return this.store.sessions.filter((session) => !held.has(session));
  }

  private toggled(row: Row | undefined, expanded: boolean): void {
    if (row?.kind === "changes") {
      // VS Code shows the rows that it had without asking again.
      if (expanded) void this.files.follow(row.place);
      else this.files.unfollow((path) => path === row.place.worktree.path);
    }
    if (row?.kind !== "project") return;
    this.server.inBackground(() => this.server.request("project/update", { repo: row.project.path, expanded }));
  }
}

function hasWorktrees({ isRepository, missing }: Project): boolean {
  return isRepository && !missing;
}

function sessionRows(sessions: readonly Session[]): Row[] {
  return byUrgency(sessions.filter(isShown)).map((session) => ({ kind: "session", session }));
}
