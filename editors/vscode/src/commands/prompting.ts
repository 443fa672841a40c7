import { relative } from "node:path";
import * as vscode from "vscode";
import { isLiveAgent } from "../model/attention";
import type { Node } from "../model/nodes";
import { canonical } from "../model/paths";
import type { Session } from "../protocol";
import type { Ramet } from "../ramet";
import { pickMany } from "../ui/inputs";
import { count, firstFew, sessionTitle, withoutIcons } from "../ui/text";
import { AGENT_PROMPT, askPrompt, pickFromLibrary, requirePrompt } from "./promptBox";
import { attempt } from "./refusals";
import { chooseSession, sessionChoice } from "./targets";

const ACKNOWLEDGE_MS = 4_000;

export async function send(ramet: Ramet, node?: Node): Promise<void> {
  const session = await chooseSession(ramet, node, "Agent to prompt", isLiveAgent);
  await submit(ramet, [session], await requirePrompt(ramet, `Prompt ${sessionTitle(session)}`));
}

export async function sendFromLibrary(ramet: Ramet, node?: Node): Promise<void> {
  const session = await chooseSession(ramet, node, "Agent to prompt", isLiveAgent);
  await submit(ramet, [session], await pickFromLibrary(ramet));
}

export async function broadcast(ramet: Ramet, node?: Node): Promise<void> {
  const { store } = ramet;
  const isMeant = (session: Session): boolean =>
    node?.kind === "project" ? store.sessionsOf(node.project).includes(session) : store.belongsHere(session);
  const choices = store.sessions.filter(isLiveAgent).map((session) => ({
    ...sessionChoice(session),
    picked: isMeant(session) && !session.closed && session.state !== "waiting",
  }));
  const sessions = await pickMany("Agents to prompt", choices, "No agent is running.");
  await submit(ramet, sessions, await requirePrompt(ramet, `Broadcast to ${count(sessions.length, "agent")}`));
}

export async function sendSelection(ramet: Ramet): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) return;
  const { document, selection } = editor;
  const range = selection.isEmpty ? document.lineAt(selection.start).range : selection;
  // Whole lines are selected up to the start of the next one.
  const [first, last] = [range.start.line + 1, range.end.line + Number(range.isSingleLine || range.end.character > 0)];
  const code = document.getText(range).trimEnd();
  const path = await canonical(document.uri);

  const session = await chooseSession(ramet, undefined, "Agent to send the selection to", isLiveAgent);
  // An absolute path would send the agent to edit the file in this worktree, and not its own copy.
  const place = ramet.store.placeAt(path);
  const file = place && place.repo === session.repo ? relative(place.worktree.path, path) : path;
  const source = `${file}:${first === last ? first : `${first}-${last}`}`;
  const request = await askPrompt(ramet, { title: `Send ${source}`, placeholder: "What should the agent do with it?" });
  const fence = "`".repeat(Math.max(2, ...(code.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  await submit(ramet, [session], [request, "", source, fence + document.languageId, code, fence].join("\n").trim());
}

export async function queue(ramet: Ramet, node?: Node): Promise<void> {
  const session = await chooseSession(ramet, node, "Agent to queue a prompt for", isLiveAgent);
  await enqueue(ramet, [session], await requirePrompt(ramet, `Queue for ${sessionTitle(session)}`));
}

export async function unqueue({ server }: Ramet, node?: Node): Promise<void> {
  if (node?.kind === "queued") await server.request("queue/remove", { id: node.session.id, itemId: node.item.itemId });
}

export async function clearQueue(ramet: Ramet, node?: Node): Promise<void> {
  const { id } = await chooseSession(
    ramet,
    node,
    "Queue to clear",
    ({ id }) => !!ramet.store.queues.get(id)?.items.length,
  );
  await ramet.server.request("queue/clear", { id });
}

export async function resumeQueue(ramet: Ramet, node?: Node): Promise<void> {
  const { id } = await chooseSession(ramet, node, "Queue to resume", ({ id }) => !!ramet.store.queues.get(id)?.paused);
  await ramet.server.request("queue/resume", { id });
}

async function submit(ramet: Ramet, sessions: readonly Session[], text: string): Promise<void> {
  await attempt(
    ramet,
    "pty/send",
    { ids: sessions.map(({ id }) => id), text },
    {
      title: "Sending the prompt",
      written: { purpose: AGENT_PROMPT, text },
      also: ({ kind }) => ({
        "Queue It": kind === "busy" && (() => enqueue(ramet, sessions, text).then(() => undefined)),
      }),
    },
  );
  acknowledge("Sent to", sessions);
}

async function enqueue(ramet: Ramet, sessions: readonly Session[], text: string): Promise<void> {
  const how = { title: "Queueing the prompt", written: { purpose: AGENT_PROMPT, text } };
  for (const { id } of sessions) await attempt(ramet, "queue/add", { id, text }, how);
  acknowledge("Queued for", sessions);
}

function acknowledge(what: string, sessions: readonly Session[]): void {
  vscode.window.setStatusBarMessage(
    `$(check) ${what} ${withoutIcons(firstFew(sessions.map(sessionTitle)))}`,
    ACKNOWLEDGE_MS,
  );
}
