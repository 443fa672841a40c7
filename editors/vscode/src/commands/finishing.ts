import { type Node, target } from "../model/nodes";
import type { CommitParams, MergeParams, PublishParams } from "../protocol";
import type { Ramet } from "../ramet";
import { openInBrowser } from "../ui/browser";
import { choice, pickMany } from "../ui/inputs";
import { notify, runs } from "../ui/messages";
import { count, firstFew, worktreeName } from "../ui/text";
import { confirmFinish } from "./finishForm";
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
  const { params, written } = await confirmFinish<CommitParams>(ramet, place, {
    title: `Commit in ${name}`,
    variants: [{ label: "Commit", params: {} }],
    files: [],
    dirty: true,
  });
  const { commit } = await attempt(ramet, "worktree/commit", params, {
    title: `Committing in ${name}`,
    place,
    written,
  });
  void notify("Information", `Everything in ${name} is committed, as ${commit.slice(0, 7)}.`);
}

export async function merge(ramet: Ramet, node?: Node): Promise<void> {
  const place = await chooseWorktree(ramet, node, "Worktree to merge", isLinked);
  const name = worktreeName(place.worktree);
  const preview = await attempt(ramet, "worktree/preview", target(place), { title: `Checking ${name}`, place });
  const { into, files, dirty, conflicts } = preview;
  if (conflicts.length > 0) {
    const message = `${name} would conflict with ${into} in ${firstFew(conflicts)}. Bring ${into} into it and resolve them there.`;
    void notify("Warning", message, waysOutOfConflict(place));
    return;
  }

  const { params, written } = await confirmFinish<MergeParams>(ramet, place, {
    title: `Merge ${name} into ${into}`,
    variants: [
      { label: "Merge", params: {} },
      { label: "Squash and Merge", params: { strategy: "squash" } },
      { label: "Rebase and Merge", params: { strategy: "rebase" } },
      { label: "Merge and Keep the Worktree", params: { keep: true } },
    ],
    files,
    dirty,
    preview,
  });
  await ramet.folders.removing(place, async () => {
    const merged = await attempt(ramet, "worktree/merge", params, { title: `Merging ${name}`, place, written });
    if (merged.removed) await ramet.diffs.closeAll(place);
    const message = `Merged ${name} into ${merged.into}${merged.removed ? "" : ", and kept its worktree"}.`;
    return { repo: place.repo, undoId: merged.undoId, message };
  });
}

export async function publish(ramet: Ramet, node?: Node): Promise<void> {
  const place = await chooseWorktree(ramet, node, "Worktree to publish", isLinked);
  const name = worktreeName(place.worktree);
  const [{ files }] = await Promise.all([
    attempt(ramet, "worktree/diff", { ...target(place), contents: false }, { title: `Checking ${name}`, place }),
    ramet.store.refreshRepository(place.repo),
  ]);
  const { params, written } = await confirmFinish<PublishParams>(ramet, place, {
    title: `Publish ${name}`,
    variants: [
      { label: "Push and Open a Pull Request", params: {} },
      { label: "Push and Open a Draft Pull Request", params: { draft: true } },
      { label: "Force Push With Lease and Open a Pull Request", params: { forceWithLease: true } },
    ],
    files,
    dirty: ramet.store.placeAt(place.worktree.path)?.worktree.dirty ?? true,
  });
  const { remote, url, notice, compareUrl } = await attempt(ramet, "worktree/publish", params, {
    title: `Publishing ${name}`,
    place,
    written,
    // A rejected push has no kind of its own.
    also: ({ hint }) => ({
      "Force With Lease": hint.includes("force-with-lease") && (() => ({ forceWithLease: true })),
    }),
  });
  void notify("Information", `Pushed ${name} to ${remote}. ${notice ?? ""}`.trim(), {
    "Open Pull Request": url !== undefined && (() => openInBrowser(url)),
    "Create Pull Request": compareUrl !== undefined && (() => openInBrowser(compareUrl)),
  });
}

/** Asks nothing first: the server refuses to take work unless forced, and Undo brings everything back. */
export async function cleanup(ramet: Ramet, node?: Node): Promise<void> {
  const place = await chooseWorktree(ramet, node, "Worktree to clean up", isLinked);
  const name = worktreeName(place.worktree);
  await ramet.folders.removing(place, async () => {
    const { undoId, branchDeleted } = await attempt(ramet, "worktree/cleanup", target(place), {
      title: `Cleaning up ${name}`,
      place,
    });
    await ramet.diffs.closeAll(place);
    return {
      repo: place.repo,
      undoId,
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
  void notify("Information", `Removed ${count(removed.length, "worktree")}.${left}`, {
    "Undo…": runs("ramet.undo", node),
  });
}
