import * as vscode from "vscode";
import type { Node } from "../model/nodes";
import type { Ramet } from "../ramet";
import { Unavailable } from "../server/connection";
import { messageOf, wasCancelled } from "../server/errors";
import { notify, runs } from "../ui/messages";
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

async function run(ramet: Ramet, command: Command, argument: unknown): Promise<void> {
  // VS Code's own menus pass other things, such as a file's URI.
  const node = argument instanceof Object && "kind" in argument ? (argument as Node) : undefined;
  try {
    await ramet.server.ready();
    await ramet.store.loaded;
    await command(ramet, node);
  } catch (error) {
    if (error instanceof vscode.CancellationError || wasCancelled(error)) return;
    void notify("Error", messageOf(error), { "Set Up": error instanceof Unavailable && runs("ramet.panel.focus") });
  }
}
