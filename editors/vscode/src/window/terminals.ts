import { execFile } from "node:child_process";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { isRunning } from "../model/attention";
import type { Store } from "../model/store";
import type { Session } from "../protocol";
import type { Server } from "../server/server";
import { sessionTitle } from "../ui/text";

const ATTACH = ["attach", "--embedded"];
/** In global state: the sessions whose tab the user closed, which no window opens unasked. */
const DISMISSED = "dismissedTerminals";
/** In workspace state: the sessions that had a tab here, which VS Code may be about to restore. */
const OPEN_HERE = "openTerminals";
const RESTORE_WAIT_MS = 3_000;
const MOST_REOPENED = 16;

/** The integrated terminals that show sessions. Each runs `ramet attach`, so closing one ends nothing. */
export class Terminals implements vscode.Disposable {
  private readonly bySession = new Map<string, vscode.Terminal>();
  private readonly titles = new WeakMap<vscode.Terminal, string>();
  private readonly adopted = new vscode.EventEmitter<void>();
  private readonly activated = new vscode.EventEmitter<string>();
  /** Fires with the id of the session whose terminal became the active one. */
  readonly onDidActivate = this.activated.event;
  private interrupted: readonly string[] = [];
  private readonly expected: readonly string[];
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly store: Store,
    private readonly extension: vscode.ExtensionContext,
  ) {
    this.expected = extension.workspaceState.get<string[]>(OPEN_HERE, []);
    const adopt = (terminal: vscode.Terminal): void => server.inBackground(() => this.adopt(terminal));
    vscode.window.terminals.forEach(adopt);
    this.subscriptions = vscode.Disposable.from(
      vscode.window.onDidOpenTerminal(adopt),
      vscode.window.onDidCloseTerminal((terminal) => this.closed(terminal)),
      vscode.window.onDidChangeActiveTerminal(() => {
        this.retitle();
        if (this.active) this.activated.fire(this.active.id);
      }),
      store.onDidChange(() => {
        this.retitle();
        this.followResumed();
      }),
    );
  }

  /** The session in the terminal that has the focus, or had it last. */
  get active(): Session | undefined {
    return this.store.session(this.idOf(vscode.window.activeTerminal));
  }

  async open(session: Session, how: { preserveFocus?: boolean; beside?: vscode.Terminal } = {}): Promise<void> {
    const { binary } = await this.server.ready();
    if (how.beside && how.beside !== this.bySession.get(session.id)) this.close(session.id);
    const terminal = this.bySession.get(session.id) ?? this.create(binary, session, how.beside);
    terminal.show(how.preserveFocus);
    this.setDismissed(session.id, false);
  }

  close(id: string): void {
    const terminal = this.bySession.get(id);
    this.track(id, undefined);
    terminal?.dispose();
  }

  /** Gives a tab to each running session of this window's projects that VS Code did not bring back itself. */
  async restore(activeId: string | undefined): Promise<void> {
    await this.restoredByEditor();
    const missing = this.missing().slice(0, MOST_REOPENED);
    for (const session of missing) await this.open(session, { preserveFocus: true });
    if (missing.length > 0 && activeId !== undefined) this.bySession.get(activeId)?.show(true);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private missing(): Session[] {
    const dismissed = this.extension.globalState.get<string[]>(DISMISSED, []);
    return this.store.sessions
      .filter((session) => isRunning(session) && !session.closed && !dismissed.includes(session.id))
      .filter((session) => this.store.belongsHere(session) || this.expected.includes(session.id))
      .filter(({ id }) => !this.bySession.has(id));
  }

  /** `ramet restart` and other editors resume sessions too. */
  private followResumed(): void {
    for (const session of this.missing().filter(({ id }) => this.interrupted.includes(id))) {
      this.server.inBackground(() => this.open(session, { preserveFocus: true }));
    }
    this.interrupted = this.store.sessions.filter(({ state }) => state === "interrupted").map(({ id }) => id);
  }

  private create(binary: string, session: Session, parentTerminal?: vscode.Terminal): vscode.Terminal {
    const name = sessionTitle(session);
    const terminal = vscode.window.createTerminal({
      name,
      shellPath: binary,
      shellArgs: [...ATTACH, session.id],
      // File links in the output are resolved against it.
      cwd: session.cwd,
      env: { RAMET_HOME: process.env.RAMET_HOME ?? null },
      iconPath: new vscode.ThemeIcon(session.agent === undefined ? "terminal" : "hubot"),
      location: parentTerminal && { parentTerminal },
      // Other extensions type into new terminals, to activate a Python environment for one, unless they start hidden.
      hideFromUser: true,
    });
    this.titles.set(terminal, name);
    this.track(session.id, terminal);
    return terminal;
  }

  /** A restored terminal has lost its options, and after a restart its process id too. Its command line remains. */
  private async adopt(terminal: vscode.Terminal): Promise<void> {
    const pid = await terminal.processId;
    if (!pid || pid < 0 || this.idOf(terminal) !== undefined) return;
    const { stdout } = await promisify(execFile)("ps", ["-ww", "-o", "args=", "-p", String(pid)]);
    const id = stdout.split(` ${ATTACH.join(" ")} `)[1]?.trim();
    if (id === undefined || terminal.exitStatus) return;
    // The restored one has the user's split and place, so it wins over one that was opened while it was on its way.
    this.close(id);
    this.titles.set(terminal, terminal.name);
    this.track(id, terminal);
    this.adopted.fire();
  }

  private restoredByEditor(): Promise<void> {
    return new Promise((resolve) => {
      const finish = (): void => {
        clearTimeout(timer);
        listener.dispose();
        resolve();
      };
      const check = (): void => {
        const running = this.store.sessions.filter(
          (session) => isRunning(session) && this.expected.includes(session.id),
        );
        if (running.every(({ id }) => this.bySession.has(id))) finish();
      };
      const timer = setTimeout(finish, RESTORE_WAIT_MS);
      const listener = this.adopted.event(check);
      check();
    });
  }

  private closed(terminal: vscode.Terminal): void {
    const id = this.idOf(terminal);
    const reason = terminal.exitStatus?.reason;
    if (id === undefined || reason === vscode.TerminalExitReason.Shutdown) return;
    this.track(id, undefined);
    if (reason === vscode.TerminalExitReason.User) this.setDismissed(id, true);
  }

  /** VS Code can rename the active terminal only, so the others catch up when their turn comes. */
  private retitle(): void {
    const [terminal, session] = [vscode.window.activeTerminal, this.active];
    if (!terminal || !session || this.titles.get(terminal) === sessionTitle(session)) return;
    const name = sessionTitle(session);
    this.titles.set(terminal, name);
    void vscode.commands.executeCommand("workbench.action.terminal.renameWithArg", { name });
  }

  private idOf(terminal: vscode.Terminal | undefined): string | undefined {
    return [...this.bySession].find(([, other]) => other === terminal)?.[0];
  }

  private track(id: string, terminal: vscode.Terminal | undefined): void {
    if (terminal) this.bySession.set(id, terminal);
    else this.bySession.delete(id);
    void this.extension.workspaceState.update(OPEN_HERE, [...this.bySession.keys()]);
  }

  private setDismissed(id: string, dismissed: boolean): void {
    const { globalState } = this.extension;
    const others = globalState
      .get<string[]>(DISMISSED, [])
      .filter((other) => other !== id && this.store.session(other));
    void globalState.update(DISMISSED, dismissed ? [...others, id] : others);
  }
}
