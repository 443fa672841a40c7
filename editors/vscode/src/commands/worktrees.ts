import * as vscode from "vscode";
import { isLiveAgent } from "../model/attention";
import { type Node, type Place, target } from "../model/nodes";
import type { Synced } from "../protocol";
import type { Ramet } from "../ramet";
import { isWebAddress, openInBrowser } from "../ui/browser";
import { askLine, choice, pickOne } from "../ui/inputs";
import { notify, runs } from "../ui/messages";
import { count, lineCounts, worktreeName } from "../ui/text";
import { onDisk } from "../window/diffs";
import { offerUndo } from "../window/folders";
import { pickAgent } from "./agents";
import { attempt } from "./refusals";
import { chooseWorktree, isLinked } from "./targets";

export { switchTo as switch };

async function switchTo(ramet: Ramet, node?: Node): Promise<void> {
  const place = await chooseWorktree(ramet, node, "Worktree to switch to", (place) => !ramet.store.isOpenHere(place));
  const windows = [choice(false, { label: "This Window" }), choice(true, { label: "New Window" })];
  await ramet.folders.open(
    place,
    node === undefined && (await pickOne(`Open ${worktreeName(place.worktree)} in`, windows)),
  );
}

export async function switchInNewWindow(ramet: Ramet, node?: Node): Promise<void> {
  await ramet.folders.open(await chooseWorktree(ramet, node, "Worktree to open in a new window"), true);
}

export async function review(ramet: Ramet, node?: Node): Promise<void> {
  await ramet.diffs.review(await chooseWorktree(ramet, node, "Worktree to review"), false);
}

export async function reviewLastTurn(ramet: Ramet, node?: Node): Promise<void> {
  await ramet.diffs.review(await chooseWorktree(ramet, node, "Worktree whose last turn to review"), true);
}

export async function openChange({ diffs }: Ramet, node?: Node): Promise<void> {
  if (node?.kind === "file") await diffs.open(node.place, node.file);
}

export async function chooseChange(ramet: Ramet, node?: Node): Promise<void> {
  const place = await chooseWorktree(ramet, node, "Worktree whose changed files to list");
  const { files, warning } = await ramet.server.request("worktree/diff", { ...target(place), contents: false });
  if (warning && files.length > 0) void notify("Warning", warning);
  const choices = files.map((file) => choice(file, { label: file.path, description: lineCounts(file) }));
  await ramet.diffs.open(
    place,
    await pickOne("Changed file", choices, warning ?? `${worktreeName(place.worktree)} has no changes.`),
  );
}

export async function openFile(_: Ramet, node?: Node): Promise<void> {
  if (node?.kind === "file") await openIn(node.place, node.file.path);
}

export async function preview(ramet: Ramet, node?: Node): Promise<void> {
  const { worktree } = await chooseWorktree(ramet, node, "Worktree to preview");
  const address = await askLine({
    title: `Preview ${worktreeName(worktree)}`,
    value: `http://localhost:${worktree.port ?? ""}`,
    validateInput: (text) => (isWebAddress(text.trim()) ? undefined : "Enter an http or https address."),
  });
  await ramet.layout.openPreview(address);
}

export async function openPullRequest(ramet: Ramet, node?: Node): Promise<void> {
  const { worktree } = await chooseWorktree(
    ramet,
    node,
    "Pull request to open",
    ({ worktree }) => "pullRequest" in worktree,
  );
  if (worktree.pullRequest) await openInBrowser(worktree.pullRequest.url);
}

export async function sync(ramet: Ramet, node?: Node): Promise<void> {
  const place = await chooseWorktree(ramet, node, "Worktree to bring its base into", isLinked);
  const synced = await syncWorktree(ramet, place);
  if (synced.conflicts.length === 0) return;
  const { base, conflicts, undoId } = synced;
  const message = `Bringing in ${base} left conflicts in ${count(conflicts.length, "file")}. Resolve them, then merge.`;
  await notify<unknown>("Warning", message, {
    "Ask the Agent to Resolve": () => askAgentToResolve(ramet, place, synced),
    "Open Files": async () => {
      for (const path of conflicts) await openIn(place, path);
    },
    Undo: undoId !== undefined && runs("ramet.undo", { kind: "operation", repo: place.repo, undoId } satisfies Node),
  });
}

export async function resolve(ramet: Ramet, node?: Node): Promise<void> {
  const place = await chooseWorktree(ramet, node, "Worktree whose conflicts to resolve", isLinked);
  const synced = await syncWorktree(ramet, place);
  if (synced.conflicts.length > 0) await askAgentToResolve(ramet, place, synced);
}

/** Reports the outcome, unless there are conflicts. */
async function syncWorktree(ramet: Ramet, place: Place): Promise<Synced> {
  const name = worktreeName(place.worktree);
  const synced = await attempt(ramet, "worktree/sync", target(place), { title: `Syncing ${name}`, place });
  const { base, conflicts, undoId } = synced;
  if (conflicts.length > 0) return synced;
  if (undoId === undefined) void notify("Information", `${name} is up to date with ${base}.`);
  else offerUndo({ repo: place.repo, undoId, message: `Brought ${base} into ${name}.` });
  return synced;
}

async function askAgentToResolve(ramet: Ramet, place: Place, { base, conflicts }: Synced): Promise<void> {
  const { server, store, terminals } = ramet;
  const text = [
    `Merging ${base} into this branch left conflicts in these files:`,
    ...conflicts.map((path) => `- ${path}`),
    "Resolve them so that the intent of both sides is kept, and leave no conflict markers.",
  ].join("\n");
  let session = store.sessionsIn(place).find(isLiveAgent);
  if (session) {
    const { id } = session;
    // The queue waits out a dialog or half-typed input, where sending now is refused.
    await server.request("pty/send", { ids: [id], text }).catch(() => server.request("queue/add", { id, text }));
  } else {
    const agent = await pickAgent(ramet, place.repo);
    session = await server.request("pty/spawn", { cwd: place.worktree.path, agent, prompt: text, attach: false });
  }
  await terminals.open(session, true);
}

async function openIn(place: Place, path: string): Promise<void> {
  await vscode.commands.executeCommand("vscode.open", onDisk(place, path), { preview: false });
}
