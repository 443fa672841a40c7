import { type Node, target } from "../model/nodes";
import type { Ramet } from "../ramet";
import { choice, pickMany, pickOne } from "../ui/inputs";
import { confirm, notify } from "../ui/messages";
import { count, moment, phrases, worktreeName } from "../ui/text";
import { offerUndo } from "../window/folders";
import { attempt } from "./refusals";
import { chooseProject, chooseWorktree } from "./targets";

export async function undo(ramet: Ramet, node?: Node): Promise<void> {
  const repo = await chooseProject(ramet, node);
  const undoId = node?.kind === "operation" ? node.undoId : await pickOperation(ramet, repo);
  const worktree = await attempt(ramet, "worktree/undo", { repo, undoId }, { title: "Undoing" });
  void notify("Information", `Restored ${worktreeName(worktree)}.`);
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
  const detail = [...unique, "This cannot be undone."].join("\n");
  if (await confirm(`Delete ${count(picked.length, "item")} for good?`, detail, "Delete")) {
    await attempt(
      ramet,
      "trash/empty",
      { repo, undoIds: picked.map(({ undoId }) => undoId) },
      { title: "Emptying the trash" },
    );
  }
}
