import * as vscode from "vscode";
import type { Conflict, Project, Queue, Session, Settings, Worktree } from "../protocol";
import { messageOf, refusalOf } from "../server/errors";
import type { Server } from "../server/server";
import { Coalescer } from "./coalesce";
import type { Place } from "./nodes";
import { contains, type Folder, windowFolders } from "./paths";

interface Repository {
  worktrees: readonly Worktree[];
  conflicts: readonly Conflict[];
  settings?: Settings;
  /** Why its worktrees cannot be listed. */
  problem?: string;
}

/** The settings that change what the editor offers. */
interface KnownSettings {
  worktree?: { finish?: "merge" | "publish" };
  index?: { command?: unknown; always?: boolean };
}

/** The daemon's state as last heard, kept current by its notifications. */
export class Store implements vscode.Disposable {
  projects: readonly Project[] = [];
  sessions: readonly Session[] = [];
  readonly queues = new Map<string, Queue>();
  /** Only those that this window has needed, since listing one makes the daemon watch it. */
  readonly repositories = new Map<string, Repository>();
  /** This window's folders, each with its repository if it is in one, or with why that cannot be told. */
  folders: readonly (Folder & { readonly repo?: string; readonly problem?: string })[] = [];
  /** Settles when everything above has been fetched from the present connection. */
  loaded: Promise<void> = Promise.resolve();

  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly didLoad = new vscode.EventEmitter<void>();
  readonly onDidLoad = this.didLoad.event;
  private readonly loads = new Coalescer();
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly server: Server) {
    const sessionsChanged = (): void => this.loads.pace("sessions", () => this.refreshSessions());
    const ifKnown = (part: "refreshWorktrees" | "refreshConflicts") => (event: { repo: string }) => {
      if (this.repositories.has(event.repo)) this.loads.pace(`${part} ${event.repo}`, () => this[part](event.repo));
    };
    this.subscriptions = vscode.Disposable.from(
      server.onReady(() => this.reload()),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.reload()),
      server.on("project/changed", () => void this.refreshProjects()),
      server.on("pty/changed", sessionsChanged),
      server.on("pty/state", sessionsChanged),
      server.on("pty/exit", sessionsChanged),
      server.on("queue/changed", ({ id }) => this.loads.pace(`queue ${id}`, () => this.refreshQueue(id))),
      server.on("worktree/changed", ifKnown("refreshWorktrees")),
      server.on("worktree/conflictsChanged", ifKnown("refreshConflicts")),
      server.on("config/changed", () => {
        if (this.folders.some(({ problem }) => problem)) this.reload();
        else for (const repo of this.repositories.keys()) this.refreshAllOf(repo);
      }),
    );
  }

  /** The repository or plain folder that commands act on when nothing else says. */
  get home(): string | undefined {
    return this.folders.find(({ repo }) => repo)?.repo ?? this.folders[0]?.path;
  }

  /** The worktree that this window has open. The server's `isCurrent` is a memory of other editors' switches. */
  get current(): Place | undefined {
    return this.folders.map(({ path }) => this.placeAt(path)).find((place) => place);
  }

  isOpenHere({ worktree }: Place): boolean {
    return this.folders.some(({ path }) => this.placeAt(path)?.worktree.path === worktree.path);
  }

  isWindowProject(path: string): boolean {
    return this.folders.some((folder) => (folder.repo ?? folder.path) === path);
  }

  belongsHere(session: Session): boolean {
    return this.folders.some(({ repo, path }) => (repo ? session.repo === repo : contains(path, session.cwd)));
  }

  places(repo?: string): Place[] {
    return [...this.repositories]
      .filter(([path]) =>
        repo ? path === repo : this.projects.some((project) => project.path === path) || this.isWindowProject(path),
      )
      .flatMap(([path, { worktrees }]) => worktrees.map((worktree) => ({ repo: path, worktree })));
  }

  /** The innermost worktree around a path. */
  placeAt(path: string): Place | undefined {
    return this.places()
      .filter(({ worktree }) => contains(worktree.path, path))
      .sort((a, b) => b.worktree.path.length - a.worktree.path.length)[0];
  }

  async placeOf({ repo, worktree }: Session): Promise<Place | undefined> {
    if (!repo) return undefined;
    const find = (): Place | undefined => this.places(repo).find((place) => place.worktree.path === worktree);
    if (!find()) await this.refreshRepository(repo);
    return find();
  }

  session(id: string | undefined): Session | undefined {
    return this.sessions.find((session) => session.id === id);
  }

  sessionsIn({ worktree }: Place): Session[] {
    return this.sessions.filter((session) => session.worktree === worktree.path);
  }

  sessionsOf({ path }: Project): Session[] {
    return this.sessions.filter(({ repo, cwd }) => (repo ? repo === path : contains(path, cwd)));
  }

  conflictsOf({ repo, worktree: { branch } }: Place): Conflict[] {
    return this.repositories.get(repo)?.conflicts.filter(({ branches }) => branch && branches.includes(branch)) ?? [];
  }

  settingsOf(repo: string): KnownSettings {
    return this.repositories.get(repo)?.settings?.values ?? {};
  }

  finish(repo: string): "merge" | "publish" {
    return this.settingsOf(repo).worktree?.finish ?? "merge";
  }

  /** Follows a repository from now on, and brings its worktrees up to date. */
  async refreshRepository(repo: string): Promise<void> {
    if (this.repositories.has(repo)) return this.refreshWorktrees(repo);
    await Promise.all([this.refreshWorktrees(repo), this.refreshSettings(repo)]);
    void this.refreshConflicts(repo);
  }

  refreshSessions(): Promise<void> {
    return this.refresh("sessions", async () => {
      this.sessions = (await this.server.request("pty/list", {})).sessions;
      for (const id of this.queues.keys()) if (!this.session(id)) this.queues.delete(id);
    });
  }

  private reload(): void {
    this.loaded = this.loads.run("all", async () => {
      const followed = [...this.repositories.keys()];
      await this.refreshFolders();
      await Promise.all([
        this.refreshProjects(),
        this.refreshSessions(),
        ...this.folders.flatMap(({ repo }) => (repo ? [this.refreshRepository(repo)] : [])),
      ]);
      for (const repo of followed) this.refreshAllOf(repo);
      for (const { id } of this.sessions) void this.refreshQueue(id);
      this.didLoad.fire();
    });
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private refreshAllOf(repo: string): void {
    void Promise.all([this.refreshWorktrees(repo), this.refreshSettings(repo), this.refreshConflicts(repo)]);
  }

  private refreshFolders(): Promise<void> {
    const locate = async (folder: Folder): Promise<Store["folders"][number]> => {
      try {
        const { repo } = await this.server.request("worktree/list", { repo: folder.path });
        await this.server.request("project/open", { repo });
        return { ...folder, repo };
      } catch (error) {
        return refusalOf(error)?.kind === "notARepository" ? folder : { ...folder, problem: messageOf(error) };
      }
    };
    return this.refresh("folders", async () => {
      this.folders = await Promise.all((await windowFolders()).map(locate));
    });
  }

  private refreshProjects(): Promise<void> {
    return this.refresh("projects", async () => {
      this.projects = (await this.server.request("project/list", {})).projects;
    });
  }

  private refreshQueue(id: string): Promise<void> {
    return this.refresh(`queue ${id}`, async () => {
      this.queues.set(id, await this.server.request("queue/list", { id }));
    });
  }

  private refreshWorktrees(repo: string): Promise<void> {
    return this.refresh(`worktrees ${repo}`, async () => {
      const listed = await this.server.request("worktree/list", { repo }).then(
        ({ worktrees }) => ({ worktrees, problem: undefined }),
        (error: unknown) => ({ problem: messageOf(error) }),
      );
      this.update(repo, listed);
    });
  }

  private refreshConflicts(repo: string): Promise<void> {
    return this.refresh(`conflicts ${repo}`, async () => {
      this.update(repo, await this.server.request("worktree/conflicts", { repo }));
    });
  }

  private refreshSettings(repo: string): Promise<void> {
    return this.refresh(`settings ${repo}`, async () => {
      this.update(repo, { settings: await this.server.request("config/get", { repo }) });
    });
  }

  private update(repo: string, fields: Partial<Repository>): void {
    this.repositories.set(repo, { worktrees: [], conflicts: [], ...this.repositories.get(repo), ...fields });
  }

  private refresh(key: string, load: () => Promise<void>): Promise<void> {
    return this.loads.run(key, () =>
      load().then(
        () => this.changed.fire(),
        (error: unknown) => this.server.log.warn(`Fetching ${key}: ${messageOf(error)}`),
      ),
    );
  }
}
