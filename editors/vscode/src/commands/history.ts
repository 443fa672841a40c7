import { isAbsolute } from "node:path";
import { type Node, target } from "../model/nodes";
import type { Ramet } from "../ramet";
import { askLine, choice, pickMany, pickOne } from "../ui/inputs";
import { confirm, notify, runs } from "../ui/messages";
import { count, firstFew, moment, phrases, worktreeName } from "../ui/text";
import { offerUndo, openInNewWindow } from "../window/folders";
import { attempt } from "./refusals";
import { chooseProject, chooseWorktree } from "./targets";

export async function undo(ramet: Ramet, node?: Node): Promise<void> {
  const repo = await chooseProject(ramet, node);
  const undoId = node?.kind === "operation" ? node.undoId : await pickOperation(ramet, repo);
  const worktree = await attempt(
    ramet,
    "worktree/undo",
    { repo, undoId },
    {
      title: "Undoing",
      also: ({ undoId }) => ({
        "Restore Into a Folder…":
          undoId !== undefined && runs("ramet.restore", { kind: "operation", repo, undoId } satisfies Node),
      }),
    },
  );
  const { missing = [], canSetUp } = worktree;
  void notify(
    missing.length > 0 ? "Warning" : "Information",
    `Restored ${worktreeName(worktree)}.${lacking(missing)}`,
    {
      "Run Set-up": canSetUp && runs("ramet.setUp", { kind: "worktree", place: { repo, worktree } } satisfies Node),
    },
  );
}

/** Copies a removed worktree's files out of the trash, which works where an undo is refused. */
export async function restore(ramet: Ramet, node?: Node): Promise<void> {
  const repo = await chooseProject(ramet, node);
  const undoId = node?.kind === "operation" ? node.undoId : await pickTrashed(ramet, repo);
  const to = await askLine({
    title: "Restore Into a Folder",
    prompt: "A folder that is empty or does not exist",
    value: `${repo}-restored`,
    validateInput: (text) => (isAbsolute(text.trim()) ? undefined : "Enter a full path."),
  });
  const again = runs("ramet.restore", { kind: "operation", repo, undoId } satisfies Node);
  const { path, missing } = await attempt(
    ramet,
    "trash/restore",
    { repo, undoId, to },
    {
      title: "Restoring the files",
      also: ({ kind }) => ({ "Choose Another Folder…": kind !== "notFound" && again }),
    },
  );
  void notify("Information", `The files are in ${path}.${lacking(missing)}`, {
    "Open in New Window": () => openInNewWindow(path),
  });
}

function lacking(missing: readonly string[]): string {
  return missing.length > 0 ? ` This did not come back: ${missing.join(", ")}` : "";
}

async function pickTrashed({ server }: Ramet, repo: string): Promise<string> {
  const { entries } = await server.request("trash/list", { repo });
  const choices = entries.map(({ undoId, summary, time, ignored = [] }) =>
    choice(undoId, { label: summary, description: phrases(moment(time), firstFew(ignored)) }),
  );
  return pickOne("Files to restore", choices, "The trash is empty.");
}

async function pickOperation({ server }: Ramet, repo: string): Promise<string> {
  const { operations } = await server.request("worktree/history", { repo });
  const choices = operations
    .filter(({ undone }) => !undone)
    .map(({ undoId, summary, time }) => choice(undoId, { label: summary, description: moment(time) }));
  return pickOne("Operation to undo", choices, "There is nothing to undo.");
}

export async function rewind(ramet: Ramet, node?: Node): Promise<void> {
  const place = await chooseWorktree(ramet, node, "Worktree to rewind");
  const name = worktreeName(place.worktree);
  const { checkpoints } = await ramet.server.request("worktree/checkpoints", target(place));
  const choices = checkpoints.toReversed().map(({ id, session, turn, time }) =>
    choice(id, {
      label: turn === 0 ? "Before the first turn" : `After turn ${turn}`,
      description: phrases(ramet.store.session(session)?.name, moment(time)),
    }),
  );
  const checkpoint = await pickOne(
    `Put the files of ${name} back as they were`,
    choices,
    "No agent has worked there yet.",
  );
  const { undoId } = await attempt(
    ramet,
    "worktree/rewind",
    { ...target(place), checkpoint },
    { title: `Rewinding ${name}`, place },
  );
  offerUndo({ repo: place.repo, undoId, message: `Rewound ${name}.` });
}

export async function emptyTrash(ramet: Ramet, node?: Node): Promise<void> {
  const repo = await chooseProject(ramet, node);
  const { entries } = await ramet.server.request("trash/list", { repo });
  const size = new Intl.NumberFormat(undefined, {
    notation: "compact",
    style: "unit",
    unit: "byte",
    unitDisplay: "narrow",
  });
  const choices = entries.map((entry) =>
    choice(entry, {
      label: entry.summary,
      description: phrases(
        size.format(entry.bytes),
        moment(entry.time),
        entry.onlyCopy && "the only copy of some work",
      ),
    }),
  );
  const picked = await pickMany("Trash to delete for good", choices, "The trash is empty.");
  const unique = picked
    .filter(({ onlyCopy }) => onlyCopy)
    .map(({ summary }) => `The only copy of some work: ${summary}`);
  const ignored = picked.flatMap(({ ignored = [] }) => ignored);
  const snapshots = picked.length === entries.length;
  const detail = [
    ...unique,
    ...(ignored.length > 0 ? [`Ignored files that exist nowhere else: ${firstFew(ignored)}`] : []),
    ...(snapshots ? ["The checkpoints that Rewind goes back to are deleted too."] : []),
    "This cannot be undone.",
  ].join("\n");
  if (await confirm(`Delete ${count(picked.length, "item")} for good?`, detail, "Delete")) {
    await attempt(
      ramet,
      "trash/empty",
      { repo, undoIds: picked.map(({ undoId }) => undoId), snapshots },
      { title: "Emptying the trash" },
    );
  }
}
