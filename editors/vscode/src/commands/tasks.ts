import { type Node, target } from "../model/nodes";
import type { CreateParams, TaskList } from "../protocol";
import type { Ramet } from "../ramet";
import { askLine } from "../ui/inputs";
import { notify, runs } from "../ui/messages";
import { worktreeName } from "../ui/text";
import { attempt } from "./refusals";
import { chooseProject, chooseWorktree, isLinked } from "./targets";
import { fillIn, type TaskForm } from "./taskForm";

export { newTask as new };

const TASK_PROMPT = "task";

async function newTask(ramet: Ramet, node?: Node): Promise<void> {
  const repo = await chooseProject(ramet, node);
  ramet.server.inBackground(() => ramet.server.request("worktree/prepare", { repo }));
  const form: TaskForm = { prompt: ramet.unsent.take(TASK_PROMPT) ?? "" };
  const { prompt, agents, ...checkout } = await fillIn(ramet, repo, form).catch((error: unknown) => {
    ramet.unsent.keep({ purpose: TASK_PROMPT, text: form.prompt });
    throw error;
  });
  const written = { purpose: TASK_PROMPT, text: prompt };
  if (agents.length === 0) {
    ramet.unsent.keep(written);
    await create(ramet, { repo, ...checkout });
    return;
  }

  await standInThisWindow(ramet, repo);
  const started = await attempt(
    ramet,
    "task/start",
    { repo, ...checkout, agents, prompt: prompt || undefined },
    {
      title: `Starting ${checkout.branch}`,
      written,
      also: ({ kind }) => {
        if (kind !== "hookFailed") {
          return { "Edit Task": ["exists", "invalidName", "notFound"].includes(kind) && runs("ramet.new", node) };
        }
        // The worktree exists, and the server has kept the prompt.
        ramet.unsent.drop(written);
        return { Retry: false, "Retry Set-up…": runs("ramet.retrySetup") };
      },
    },
  );
  await showTasks(ramet, started);
}

export async function retrySetup(ramet: Ramet, node?: Node): Promise<void> {
  const place = await chooseWorktree(ramet, node, "Task whose set-up failed", isLinked);
  const title = `Setting up ${worktreeName(place.worktree)}`;
  await showTasks(ramet, await attempt(ramet, "task/retry", target(place), { title, place }));
}

/** Runs the `post-create` hook again. */
export async function setUp(ramet: Ramet, node?: Node): Promise<void> {
  const place = await chooseWorktree(ramet, node, "Worktree to set up", isLinked);
  const title = `Setting up ${worktreeName(place.worktree)}`;
  const session = await attempt(ramet, "worktree/setUp", target(place), { title, place });
  await ramet.store.refreshSessions();
  await ramet.terminals.open(session, true);
}

export async function checkOutPullRequest(ramet: Ramet, node?: Node): Promise<void> {
  const repo = await chooseProject(ramet, node);
  const number = await askLine({
    title: "Check Out a Pull Request",
    placeHolder: "Its number",
    validateInput: (text) => (/^#?\d+$/.test(text.trim()) ? undefined : "Enter a number."),
  });
  await create(ramet, { repo, pr: Number(number.replace("#", "")) });
}

export async function carry(ramet: Ramet): Promise<void> {
  const { current } = ramet.store;
  if (!current) {
    void notify("Information", "This window has no repository open.");
    return;
  }
  const branch = await askLine({ title: "Move Uncommitted Changes to a New Worktree", placeHolder: "Its branch" });
  await create(ramet, { repo: current.repo, branch, base: current.worktree.branch, carry: true });
}

async function create(ramet: Ramet, params: CreateParams & { repo: string }): Promise<void> {
  await standInThisWindow(ramet, params.repo);
  const worktree = await attempt(
    ramet,
    "worktree/create",
    { ...params, switch: false },
    { title: "Creating the worktree" },
  );
  const node: Node = { kind: "worktree", place: { repo: params.repo, worktree } };
  void notify("Information", `The worktree for ${worktreeName(worktree)} is ready.`, {
    Open: runs("ramet.switch", node),
    "Open in New Window": runs("ramet.switchInNewWindow", node),
  });
}

/** A new worktree takes after the connection's current one, which may be where another editor last switched to. */
async function standInThisWindow({ server, store }: Ramet, repo: string): Promise<void> {
  const { current } = store;
  if (current?.repo === repo && !current.worktree.isCurrent) await server.request("worktree/switch", target(current));
}

async function showTasks({ store, terminals }: Ramet, { tasks }: TaskList): Promise<void> {
  await store.refreshSessions();
  // The user goes on coding, and keys meant for the editor must not land in an agent.
  for (const { session } of tasks) await terminals.open(session, true);
}
