// The order and splits of the terminal tabs. No API gives them, so they are read by walking the focus through the tabs.
import * as vscode from "vscode";
import { isAlive } from "./attach";

/** VS Code has a command for each of the first nine terminals. */
const NUMBERED = 9;

/**
 * Resolves to the tabs from top to bottom, each as its panes. The daemon takes a terminal that has had the focus as
 * seen, so the process behind each of `unseen` is stopped before the walk, and ended before it can report anything.
 */
export async function readArrangement(unseen: readonly vscode.Terminal[]): Promise<vscode.Terminal[][]> {
  const pids = await Promise.all(unseen.map(({ processId }) => processId));
  const signal = (name: NodeJS.Signals): void => {
    for (const pid of pids) if (pid && isAlive(pid)) process.kill(pid, name);
  };
  signal("SIGSTOP");
  return walk().finally(() => signal("SIGKILL"));
}

async function walk(): Promise<vscode.Terminal[][]> {
  const visited = new Set<vscode.Terminal>();
  /** Resolves to nothing when it leads to a terminal that has had its turn. */
  const step = async (command: string): Promise<vscode.Terminal | undefined> => {
    await vscode.commands.executeCommand(`workbench.action.terminal.${command}`);
    const terminal = vscode.window.activeTerminal;
    if (!terminal || visited.has(terminal)) return undefined;
    visited.add(terminal);
    return terminal;
  };
  const tabs: vscode.Terminal[][] = [];
  for (;;) {
    // By number it enters a tab at its first pane, and otherwise at the one last used.
    const first = await step(visited.size < NUMBERED ? `focusAtIndex${visited.size + 1}` : "focusNext");
    if (!first) return tabs;
    const panes = [first];
    for (let pane = await step("focusNextPane"); pane; pane = await step("focusNextPane")) panes.push(pane);
    tabs.push(panes);
  }
}
