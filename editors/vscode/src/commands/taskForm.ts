// The three steps of New Task: prompt, branch, agents.
import { relative } from "node:path";
import * as vscode from "vscode";
import { canonical } from "../model/paths";
import type { Agent, Branch } from "../protocol";
import type { Ramet } from "../ramet";
import { button, type Choice, choice, pickOne, show } from "../ui/inputs";
import { phrases, withoutLinks } from "../ui/text";
import { agentChoice, noneInstalled } from "./agents";
import { askPrompt } from "./promptBox";

export interface TaskForm {
  prompt: string;
  branch?: string;
  base?: string;
  sparse?: string[];
}

type Frame = Pick<vscode.QuickInput, "title" | "totalSteps">;

const { Back } = vscode.QuickInputButtons;
const LAST_AGENTS = "lastAgents";
const FILLER = new Set("a an and can could for i in is it of on please so that the this to we with you".split(" "));

/** Fills in `form`, which keeps what was entered if the user backs out. */
export async function fillIn(
  ramet: Ramet,
  repo: string,
  form: TaskForm,
): Promise<TaskForm & { branch: string; agents: string[] }> {
  const [{ branches }, { agents }] = await Promise.all([
    ramet.server.request("worktree/branches", { repo }),
    ramet.server.request("agent/list", { repo }),
  ]);
  // The panel's button acts on the project of the row that has the focus, which may be another than this window's.
  const project = repo !== ramet.store.home && ramet.store.projects.find(({ path }) => path === repo);
  const frame: Frame = { title: project ? `New Task in ${project.name}` : "New Task", totalSteps: 3 };
  for (;;) {
    const placeholder = "What should the agent do? Leave empty to say it in the terminal.";
    const value = form.prompt;
    // Backing out of the prompt itself discards it.
    form.prompt = "";
    form.prompt = await askPrompt(ramet, { ...frame, step: 1, placeholder, value });
    for (;;) {
      const branch = await askBranch(ramet, frame, repo, form, branches);
      if (branch === undefined) break;
      const chosen = await askAgents(ramet, frame, agents);
      if (chosen) return { ...form, branch, agents: chosen };
    }
  }
}

/** The first few telling words of the prompt, made into a name that no branch has yet. */
function suggestBranch(prompt: string, branches: readonly Branch[]): string {
  const words =
    prompt
      .toLowerCase()
      .replaceAll(/['’]/g, "")
      .match(/[\p{L}\p{M}\p{N}]{1,24}/gu) ?? [];
  const stem =
    words
      .filter((word) => !FILLER.has(word))
      .slice(0, 4)
      .join("-") || "task";
  const isTaken = (name: string): boolean => branches.some((branch) => `/${branch.name}`.endsWith(`/${name}`));
  let name = stem;
  for (let serial = 2; isTaken(name); serial++) name = `${stem}-${serial}`;
  return name;
}

/** Resolves to nothing for Back. */
async function askBranch(
  ramet: Ramet,
  frame: Frame,
  repo: string,
  form: TaskForm,
  branches: readonly Branch[],
): Promise<string | undefined> {
  const [chooseBase, chooseFolders] = [
    button("git-commit", "Start From…"),
    button("filter", "Check Out Only Some Folders…"),
  ];
  const box = Object.assign(vscode.window.createInputBox(), frame, { step: 2, placeholder: "Branch" });
  const suggestion = suggestBranch(form.prompt, branches);
  box.value = form.branch ?? suggestion;
  box.prompt = withoutLinks(
    phrases("The task's branch", form.base && `from ${form.base}`, form.sparse && `only ${form.sparse.join(", ")}`),
  );
  box.buttons = [Back, chooseBase, chooseFolders];
  const validate = (): boolean => {
    const name = box.value.trim();
    const isTaken = branches.some((branch) => branch.name === name && branch.worktree !== undefined);
    box.validationMessage = isTaken
      ? "This branch has a worktree already."
      : /^$|\s/.test(name)
        ? "Enter a name without spaces."
        : undefined;
    return box.validationMessage === undefined;
  };
  box.onDidChangeValue(validate);

  const pressed = await show(box, validate);
  form.branch = box.value === suggestion ? undefined : box.value;
  if (pressed === "accepted") return box.value.trim();
  if (pressed === Back) return undefined;
  if (pressed === chooseBase) {
    const names = branches.map(({ name, remote }) => (remote === undefined ? name : `${remote}/${name}`));
    form.base = await pickOne(
      "Start from",
      names.map((label) => choice(label, { label })),
      "There is no branch yet.",
    );
  } else {
    form.sparse = await askFolders(ramet, repo);
  }
  return askBranch(ramet, frame, repo, form, branches);
}

async function askFolders({ store }: Ramet, repo: string): Promise<string[] | undefined> {
  const picked = await vscode.window.showOpenDialog({
    title: "Folders to check out",
    defaultUri: vscode.Uri.file(repo),
    canSelectFiles: false,
    canSelectFolders: true,
    canSelectMany: true,
  });
  const paths = picked && (await Promise.all(picked.map(canonical)));
  return paths?.map((path) => relative(store.placeAt(path)?.worktree.path ?? repo, path));
}

/** Resolves to nothing for Back, and to an empty list for a worktree with no agent. */
async function askAgents({ memory }: Ramet, frame: Frame, agents: readonly Agent[]): Promise<string[] | undefined> {
  const last = memory.get<string[]>(LAST_AGENTS, []);
  const again = button("add", "Run Another in Parallel");
  const installed = agents
    .filter(({ installed }) => installed)
    .sort((a, b) => Number(last.includes(b.name)) - Number(last.includes(a.name)));
  const description = installed.length > 0 ? "just the worktree" : noneInstalled(agents);

  const pick = Object.assign(vscode.window.createQuickPick<Choice<string | undefined>>(), frame, {
    step: 3,
    canSelectMany: true,
  });
  pick.placeholder = "Agent. Tick several to compare them, each in a worktree of its own.";
  pick.items = [
    ...installed.map((agent) => ({ ...agentChoice(agent), buttons: [again] })),
    choice(undefined, { label: "No agent", description }),
  ];
  pick.activeItems = pick.items.slice(0, 1);
  pick.buttons = [Back];
  pick.onDidTriggerItemButton(({ item }) => {
    const copy = { ...item };
    const selected = new Set([...pick.selectedItems, item, copy]);
    pick.items = pick.items.toSpliced(pick.items.indexOf(item) + 1, 0, copy);
    pick.selectedItems = [...selected];
  });
  // With nothing ticked, Enter takes the highlighted agent or the first that the filter matches.
  const taken = (): readonly Choice<string | undefined>[] => {
    if (pick.selectedItems.length > 0) return pick.selectedItems;
    const matching = [...pick.activeItems, ...pick.items].filter(({ label }) =>
      label.toLowerCase().includes(pick.value.toLowerCase()),
    );
    return matching.slice(0, 1);
  };

  if ((await show(pick, () => taken().length > 0)) === Back) return undefined;
  const chosen = taken().flatMap(({ value }) => value ?? []);
  if (chosen.length > 0) void memory.update(LAST_AGENTS, chosen);
  return chosen;
}
