import * as vscode from "vscode";
import type { Node } from "../model/nodes";
import type { Ramet } from "../ramet";
import { Unavailable } from "../server/connection";
import { messageOf, wasCancelled } from "../server/errors";
import { notify, runs } from "../ui/messages";
import { Entry } from "../views/tree";
import * as finishing from "./finishing";
import * as history from "./history";
import * as library from "./library";
import * as projects from "./projects";
import * as prompting from "./prompting";
import * as sessions from "./sessions";
import * as tasks from "./tasks";
import * as worktrees from "./worktrees";

/** A command is given the row that it was run on, if any. */
type Command = (ramet: Ramet, node?: Node) => Promise<unknown>;

/** Each export of these modules is the command `ramet.NAME`. */
const COMMANDS: Record<string, Command> = {
  ...finishing,
  ...history,
  ...library,
  ...projects,
  ...prompting,
  ...sessions,
  ...tasks,
  ...worktrees,
};

export function registerCommands(ramet: Ramet): vscode.Disposable {
  const { registerCommand } = vscode.commands;
  return vscode.Disposable.from(
    ...Object.entries(COMMANDS).map(([name, command]) =>
      registerCommand(`ramet.${name}`, (argument: unknown) => run(ramet, command, argument)),
    ),
    registerCommand("ramet.reconnect", () => ramet.server.restart()),
    registerCommand("ramet.showLog", () => ramet.server.log.show()),
  );
}

/** An editor's menus pass its URI, which names a worktree only if the editor is a review. */
function subjectOf({ reviews: { active } }: Ramet, argument: unknown): Node | undefined {
  if (argument instanceof Entry) return argument.row;
  if (argument instanceof vscode.Uri) return active && { kind: "worktree", place: active };
  return argument instanceof Object && "kind" in argument ? (argument as Node) : undefined;
}

async function run(ramet: Ramet, command: Command, argument: unknown): Promise<void> {
  try {
    await ramet.server.ready();
    await ramet.store.loaded;
    await command(ramet, subjectOf(ramet, argument));
  } catch (error) {
    if (error instanceof vscode.CancellationError || wasCancelled(error)) return;
    void notify("Error", messageOf(error), { "Set Up": error instanceof Unavailable && runs("ramet.panel.focus") });
  }
}
