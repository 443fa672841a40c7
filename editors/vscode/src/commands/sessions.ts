import { byUrgency, isRunning, isShown, needsUser } from "../model/attention";
import type { Node } from "../model/nodes";
import type { Session, SpawnParams } from "../protocol";
import type { Ramet } from "../ramet";
import { askLine } from "../ui/inputs";
import { confirm, notify, runs } from "../ui/messages";
import { count, firstFew, oneLine, sessionTitle } from "../ui/text";
import { pickAgent } from "./agents";
import { attempt } from "./refusals";
import { chooseProject, chooseSession, chooseWorktree } from "./targets";

/** How much of a queued prompt a dialog shows. */
const QUOTED_LENGTH = 60;

export async function open(ramet: Ramet, node?: Node): Promise<void> {
  await reveal(ramet, await chooseSession(ramet, node, "Session to open"));
}

export async function split(ramet: Ramet, node?: Node): Promise<void> {
  const session = await chooseSession(
    ramet,
    node,
    "Session to open beside this terminal",
    ({ id }) => id !== ramet.terminals.active?.id,
  );
  await reveal(ramet, session, "openBeside");
}

/** Takes no row: the panel's title menu passes whichever has the focus. */
export async function reopen(ramet: Ramet): Promise<void> {
  await reveal(ramet, await chooseSession(ramet, undefined, "Session to reopen", ({ closed }) => closed));
}

export function nextSession(ramet: Ramet): Promise<void> {
  return cycle(ramet, ramet.store.sessions.filter(isShown).filter(isRunning), "No session is running.");
}

export function previousSession(ramet: Ramet): Promise<void> {
  return cycle(ramet, ramet.store.sessions.filter(isShown).filter(isRunning).reverse(), "No session is running.");
}

export function nextNeedingMe(ramet: Ramet): Promise<void> {
  return cycle(ramet, byUrgency(ramet.store.sessions.filter(needsUser)), "No session needs you.");
}

async function cycle(ramet: Ramet, ring: readonly Session[], whenEmpty: string): Promise<void> {
  const next = ring[ring.findIndex(({ id }) => id === ramet.terminals.active?.id) + 1] ?? ring[0];
  if (next) await reveal(ramet, next);
  else void notify("Information", whenEmpty);
}

async function reveal(
  { server, terminals }: Ramet,
  session: Session,
  how: "open" | "openBeside" = "open",
): Promise<void> {
  const { id } = session;
  if (session.closed) await server.request("pty/reopen", { id });
  if (session.state === "interrupted") {
    const Resume = runs("ramet.resume", { kind: "session", session } satisfies Node);
    void notify("Information", `${sessionTitle(session)} was interrupted.`, { Resume });
  } else {
    await terminals[how](session);
  }
  if (session.unseen) await server.request("pty/seen", { id });
}

export async function newTerminal(ramet: Ramet, node?: Node): Promise<void> {
  await spawn(ramet, { cwd: await chooseFolder(ramet, node, "Worktree for the terminal") });
}

export async function newAgent(ramet: Ramet, node?: Node): Promise<void> {
  const cwd = await chooseFolder(ramet, node, "Worktree for the agent");
  await spawn(ramet, { cwd, agent: await pickAgent(ramet, ramet.store.placeAt(cwd)?.repo) });
}

async function chooseFolder(ramet: Ramet, node: Node | undefined, placeHolder: string): Promise<string> {
  const hasNoWorktrees = node ? node.kind === "project" : !ramet.store.current;
  return hasNoWorktrees ? chooseProject(ramet, node) : (await chooseWorktree(ramet, node, placeHolder)).worktree.path;
}

async function spawn(ramet: Ramet, params: SpawnParams & { cwd: string }): Promise<void> {
  const session = await attempt(
    ramet,
    "pty/spawn",
    { ...params, attach: false },
    { title: "Starting", repo: params.cwd },
  );
  await ramet.store.refreshSessions();
  await ramet.terminals.open(session);
}

export async function rename(ramet: Ramet, node?: Node): Promise<void> {
  const { id, name } = await chooseSession(ramet, node, "Session to rename");
  await ramet.server.request("pty/rename", { id, name: await askLine({ title: "Rename Session", value: name }) });
}

export async function close(ramet: Ramet, node?: Node): Promise<void> {
  const { id } = await chooseSession(ramet, node, "Session to hide while it runs on", ({ closed }) => !closed);
  await ramet.server.request("pty/close", { id });
  ramet.terminals.close(id);
}

export async function resume(ramet: Ramet, node?: Node): Promise<void> {
  const { id, repo } = await chooseSession(ramet, node, "Session to resume", (session) => !isRunning(session));
  ramet.terminals.close(id);
  await reveal(ramet, await attempt(ramet, "pty/resume", { id }, { title: "Resuming", repo }));
}

export async function kill(ramet: Ramet, node?: Node): Promise<void> {
  const session = await chooseSession(ramet, node, "Session to end");
  const { items } = await ramet.server.request("queue/list", { id: session.id });
  const queued = firstFew(items.map(({ text }) => `"${oneLine(text).slice(0, QUOTED_LENGTH)}"`));
  const detail = [
    isRunning(session) && "Its program and all that it started are ended.",
    "It cannot be resumed. Its files stay.",
    items.length > 0 && `${count(items.length, "queued prompt")} will be lost: ${queued}.`,
  ];
  const hasNothingToLose = session.state === "exited" && session.agent === undefined && items.length === 0;
  const question = `End ${sessionTitle(session)}?`;
  if (!hasNothingToLose && !(await confirm(question, detail.filter(Boolean).join(" "), "End Session"))) return;
  await ramet.server.request("pty/kill", { id: session.id });
  ramet.terminals.close(session.id);
}

export async function explain(ramet: Ramet, node?: Node): Promise<void> {
  const session = await chooseSession(ramet, node, "Session whose state to explain");
  const { state, reason, evidence } = await ramet.server.request("pty/explain", { id: session.id });
  await ramet.pages.show(sessionTitle(session), [`${state}: ${reason}`, "", ...evidence].join("\n"));
}
