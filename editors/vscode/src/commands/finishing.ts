import { type Node, type Place, target } from "../model/nodes";
import type { MergePreview } from "../protocol";
import type { Ramet } from "../ramet";
import { refusalOf } from "../server/errors";
import { openInBrowser } from "../ui/browser";
import { cancel, choice, pickMany } from "../ui/inputs";
import { notify, runs, withProgress } from "../ui/messages";
import { count, firstFew, worktreeName } from "../ui/text";
import { type Contents, confirmFinish } from "./finishForm";
import { attempt, waysOutOfConflict } from "./refusals";
import { chooseProject, chooseWorktree, isLinked } from "./targets";

/** Merge or Publish, as the project's `finish` setting says. */
export async function finish(ramet: Ramet, node?: Node): Promise<void> {
  const place = await chooseWorktree(ramet, node, "Task to finish", isLinked);
  await { merge, publish }[ramet.store.finish(place.repo)](ramet, { kind: "worktree", place });
}

export async function commit(ramet: Ramet, node?: Node): Promise<void> {
  const place = await chooseWorktree(ramet, node, "Worktree to commit", ({ worktree }) => worktree.dirty);
  const name = worktreeName(place.worktree);
  const look = async (): Promise<Contents> => {
    const { files = [], newFiles = [], needsReview, fingerprint } = (await previewIfAny(ramet, place)) ?? {};
    const listed = new Set([...newFiles, ...(needsReview ?? [])]);
    const shown = files.filter(({ path }) => listed.has(path));
    const noun = listed.size > newFiles.length ? "file" : "new file";
    return { title: `Commit in ${name}`, files: shown, noun, dirty: true, needsReview, fingerprint };
  };
  const { commit } = await confirmFinish(
    ramet,
    "worktree/commit",
    { variants: [{ label: "Commit", params: {} }], look },
    { title: `Committing in ${name}`, place },
  );
  void notify("Information", `Everything in ${name} is committed, as ${commit.slice(0, 7)}.`);
}

export async function merge(ramet: Ramet, node?: Node): Promise<void> {
  const place = await chooseWorktree(ramet, node, "Worktree to merge", isLinked);
  const name = worktreeName(place.worktree);
  const look = async (): Promise<Contents> => {
    const preview = await attempt(ramet, "worktree/preview", target(place), { title: `Checking ${name}`, place });
    const { into, conflicts } = preview;
    if (conflicts.length === 0) return { ...preview, title: `Merge ${worktreeName(preview)} into ${into}` };
    const message = `${name} would conflict with ${into} in ${firstFew(conflicts)}. Bring ${into} into it and resolve them there.`;
    void notify("Warning", message, waysOutOfConflict(place));
    return cancel();
  };
  const variants = [
    { label: "Merge", params: {} },
    { label: "Squash and Merge", params: { strategy: "squash" } },
    { label: "Rebase and Merge", params: { strategy: "rebase" } },
    { label: "Merge and Keep the Worktree", params: { keep: true } },
  ] as const;
  await ramet.folders.removing(place, async () => {
    const how = { title: `Merging ${name}`, place };
    const { into, removed, undoId, ignored } = await confirmFinish(ramet, "worktree/merge", { variants, look }, how);
    const message = `Merged ${name} into ${into}${removed ? "" : ", and kept its worktree"}.`;
    return { repo: place.repo, undoId, message, ignored };
  });
}

export async function publish(ramet: Ramet, node?: Node): Promise<void> {
  const place = await chooseWorktree(ramet, node, "Worktree to publish", isLinked);
  const name = worktreeName(place.worktree);
  const look = async (): Promise<Contents> => {
    // The fingerprint comes first, so that a file written between the two requests is refused and not taken unseen.
    const { dirty = place.worktree.dirty, needsReview, fingerprint } = (await previewIfAny(ramet, place)) ?? {};
    const how = { title: `Checking ${name}`, place };
    const { files, warning } = await attempt(ramet, "worktree/diff", { ...target(place), contents: false }, how);
    if (warning) void notify("Warning", warning);
    return { title: `Publish ${name}`, files, dirty, needsReview, fingerprint };
  };
  const variants = [
    { label: "Push and Open a Pull Request", params: {} },
    { label: "Push and Open a Draft Pull Request", params: { draft: true } },
    { label: "Force Push With Lease and Open a Pull Request", params: { forceWithLease: true } },
  ] as const;
  const { remote, url, notice, compareUrl } = await confirmFinish(
    ramet,
    "worktree/publish",
    { variants, look },
    {
      title: `Publishing ${name}`,
      place,
      // A rejected push has no kind of its own.
      also: ({ hint }) => ({
        "Force With Lease": hint.includes("force-with-lease") && (() => ({ forceWithLease: true })),
      }),
    },
  );
  void notify("Information", `Pushed ${name} to ${remote}. ${notice ?? ""}`.trim(), {
    "Open Pull Request": url !== undefined && (() => openInBrowser(url)),
    "Create Pull Request": compareUrl !== undefined && (() => openInBrowser(compareUrl)),
  });
}

/** A worktree with no local branch to merge into, such as the main checkout, can still be committed or published. */
function previewIfAny({ server }: Ramet, place: Place): Promise<MergePreview | undefined> {
  const title = `Checking ${worktreeName(place.worktree)}`;
  return withProgress(server, title, "worktree/preview", target(place)).catch((error: unknown) => {
    if (refusalOf(error)) return undefined;
    throw error;
  });
}

/** Asks nothing first: the server refuses to take work unless forced, and Undo brings everything back. */
export async function cleanup(ramet: Ramet, node?: Node): Promise<void> {
  const place = await chooseWorktree(ramet, node, "Worktree to clean up", isLinked);
  const name = worktreeName(place.worktree);
  await ramet.folders.removing(place, async () => {
    const { undoId, branchDeleted, ignored } = await attempt(ramet, "worktree/cleanup", target(place), {
      title: `Cleaning up ${name}`,
      place,
    });
    return {
      repo: place.repo,
      undoId,
      ignored,
      message: `Removed the worktree of ${name}${branchDeleted ? " and its branch" : ""}.`,
    };
  });
}

export async function cleanupMerged(ramet: Ramet, node?: Node): Promise<void> {
  const repo = await chooseProject(ramet, node);
  const found = await attempt(
    ramet,
    "worktree/sweep",
    { repo, dryRun: true },
    { title: "Looking for merged worktrees" },
  );
  const choices = found.removed.map((swept) => choice(swept.path, { label: worktreeName(swept), picked: true }));
  const worktrees = await pickMany("Merged worktrees to clean up", choices, "No worktree is merged and ready to go.");
  const { removed, kept } = await attempt(ramet, "worktree/sweep", { repo, worktrees }, { title: "Cleaning up" });
  const left = kept.map((swept) => ` Kept ${worktreeName(swept)}: ${swept.reason ?? ""}`).join("");
  const undoId = removed.length === 1 ? removed[0]?.undoId : undefined;
  void notify("Information", `Removed ${count(removed.length, "worktree")}.${left}`, {
    Undo: undoId !== undefined && runs("ramet.undo", { kind: "operation", repo, undoId } satisfies Node),
    "Undo…": removed.length > 1 && runs("ramet.undo", node),
  });
}
