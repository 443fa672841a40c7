// The confirmation of a commit, merge or publish: its commit message, ready to edit, above the files that it takes.
import * as vscode from "vscode";
import { type Place, target } from "../model/nodes";
import type { ChangedFile, CommitParams } from "../protocol";
import type { Ramet } from "../ramet";
import type { Params, Result } from "../server/server";
import { icon } from "../ui/icons";
import { button, type Choice, choice, pickOne, show } from "../ui/inputs";
import { notify, withProgress } from "../ui/messages";
import { count, firstFew, lineCounts, phrases } from "../ui/text";
import { type Amendment, type Attempt, attempt, Outdated } from "./refusals";

type Finish = "worktree/commit" | "worktree/merge" | "worktree/publish";

/** One way to finish, and what it adds to the request. */
export interface Variant<T> {
  readonly label: string;
  readonly params: T;
}

/** What a form shows of the worktree. */
export interface Contents {
  readonly title: string;
  readonly files: readonly ChangedFile[];
  /** What to call one of `files`. */
  readonly noun?: string;
  readonly dirty: boolean;
  readonly commits?: number;
  readonly needsReview?: readonly string[];
  /** Ignored files that go to the trash if the worktree is removed. */
  readonly ignored?: readonly string[];
  readonly fingerprint?: string;
}

interface Form<T> {
  /** The first is the usual one. */
  readonly variants: readonly [Variant<T>, ...Variant<T>[]];
  readonly look: () => Promise<Contents>;
}

interface State<T> {
  message: string;
  variant: Variant<T>;
}

const STATUS_ICONS = {
  added: "diff-added",
  modified: "diff-modified",
  deleted: "diff-removed",
  renamed: "diff-renamed",
};

/** Asks, and sends the request for the very files that were shown. If they have changed by then, it asks again. */
export async function confirmFinish<M extends Finish>(
  ramet: Ramet,
  method: M,
  form: Form<Partial<Params<M>>>,
  how: Attempt & { readonly place: Place },
): Promise<Result<M>> {
  const { place } = how;
  const purpose = `message ${place.worktree.path}`;
  const state: State<Partial<Params<M>>> = { message: "", variant: form.variants[0] };
  let last: { contents: Contents; refusal: Outdated } | undefined;
  for (;;) {
    const contents = await form.look();
    const seen = last?.contents.fingerprint === contents.fingerprint ? undefined : last?.contents;
    if (last && !seen) void notify("Warning", last.refusal.message);

    const kept = ramet.unsent.take(purpose);
    const suggested = kept === undefined && contents.dirty ? await suggestMessage(ramet, place) : "";
    state.message = kept ?? suggested;
    await fillIn(ramet, place, { ...form, contents, seen }, state).catch((error: unknown) => {
      if (state.message !== suggested) ramet.unsent.keep({ purpose, text: state.message });
      throw error;
    });

    const text = state.message.trim();
    const common: CommitParams = { ...target(place), message: text || undefined, confirmed: contents.fingerprint };
    const params = { ...state.variant.params, ...last?.refusal.granted, ...common } as Params<M>;
    try {
      return await attempt(ramet, method, params, {
        ...how,
        written: { purpose, text },
        saving: confirmingSaves(form, contents),
      });
    } catch (error) {
      if (!(error instanceof Outdated)) throw error;
      last = { contents, refusal: error };
    }
  }
}

/** Files that the user saves from a refusal need no second look, as long as nothing else has changed. */
function confirmingSaves({ look }: Form<unknown>, confirmed: Contents): Attempt["saving"] {
  return async (paths, save): Promise<Amendment> => {
    const before = await look();
    await save();
    const after = await look();
    if (before.fingerprint !== confirmed.fingerprint) return {};
    if (changedFiles(before, after).some(({ path }) => !paths.includes(path))) return {};
    confirmed = after;
    return { confirmed: after.fingerprint };
  };
}

/** The files whose rows are new or read differently. */
function changedFiles(before: Contents, after: Contents): ChangedFile[] {
  const row = ({ path, status, added, removed }: ChangedFile): string => [status, added, removed, path].join();
  const rows = new Set(before.files.map(row));
  return after.files.filter((file) => !rows.has(row(file)));
}

/** Changes `state` until the form is accepted. `seen` is what an earlier form showed, before the files changed. */
async function fillIn<T>(
  ramet: Ramet,
  place: Place,
  { variants, contents, seen }: Form<T> & { contents: Contents; seen?: Contents },
  state: State<T>,
): Promise<void> {
  const title = seen ? `${contents.title}: the files have changed` : contents.title;
  const changed = new Set(seen && changedFiles(seen, contents));
  const files = [...changed, ...contents.files.filter((file) => !changed.has(file))].map((file) =>
    fileChoice(file, contents.needsReview?.includes(file.path), changed.has(file)),
  );
  const [inEditor, otherWays] = [button("edit", "Edit the Whole Message"), button("ellipsis", "Other Ways…")];
  for (;;) {
    const [subject = "", ...body] = state.message.split("\n");
    const pick = vscode.window.createQuickPick<Choice<ChangedFile | undefined>>();
    const ignored = (state.variant.params as { keep?: boolean }).keep ? [] : (contents.ignored ?? []);
    const go = choice(undefined, {
      label: state.variant.label,
      description: summary(contents),
      detail: body.join("\n").trim() || undefined,
      iconPath: icon("check"),
      alwaysShow: true,
    });
    pick.title = title;
    pick.placeholder = contents.dirty ? "Commit message" : "Everything is committed. A message is optional.";
    pick.value = subject;
    pick.items = [go, ...(ignored.length > 0 ? [ignoredChoice(ignored)] : []), ...files];
    pick.buttons = variants.length > 1 ? [inEditor, otherWays] : [inEditor];
    pick.activeItems = [go];
    pick.onDidChangeValue((value) => {
      state.message = [value, ...body].join("\n");
      // The box is also the list's filter, which would move the highlight to a file whose name the message matches.
      pick.activeItems = [go];
    });

    const pressed = await show(pick, () => {
      const [selected] = pick.selectedItems;
      if (selected?.value) void ramet.diffs.open(place, selected.value, { preserveFocus: true });
      else if (selected && selected !== go) void ramet.pages.show("Ignored files", ignored.join("\n"), true);
      return !selected || selected === go;
    });
    if (pressed === "accepted") return;
    if (pressed === inEditor) state.message = await ramet.drafts.edit("Use This Message", state.message, "git-commit");
    else
      state.variant = await pickOne(
        title,
        variants.map((other) => choice(other, { label: other.label })),
      );
  }
}

function summary({ files, noun = "file", dirty, commits = 0 }: Contents): string {
  return phrases(
    files.length > 0 && count(files.length, noun),
    commits > 0 && count(commits, "commit"),
    dirty && "uncommitted work gets the message above",
  );
}

function ignoredChoice(ignored: readonly string[]): Choice<undefined> {
  return choice(undefined, {
    label: firstFew(ignored),
    description: "ignored by git: not merged, and moved to the trash",
    iconPath: icon("trash"),
    alwaysShow: true,
  });
}

function fileChoice(file: ChangedFile, needsReview: boolean | undefined, hasChanged: boolean): Choice<ChangedFile> {
  return choice(file, {
    label: file.path,
    description: phrases(
      lineCounts(file),
      file.status === "added" && "new",
      needsReview && "needs review",
      hasChanged && "just changed",
    ),
    iconPath: icon(needsReview ? "warning" : STATUS_ICONS[file.status]),
    alwaysShow: true,
  });
}

/** The first time that the worktree's agent could write the message, asks whether it should: that costs money. */
async function suggestMessage(ramet: Ramet, place: Place): Promise<string> {
  const { server } = ramet;
  const { message, offerAgent } = await withProgress(
    server,
    "Writing the commit message",
    "worktree/message",
    target(place),
  );
  if (!offerAgent) return message;
  const answer = await vscode.window.showQuickPick(
    [
      choice(false, { label: "No, Use the Template", description: message }),
      choice(true, { label: "Yes, From Now On", description: "each message is one paid request" }),
    ],
    {
      title: "Let the agent write commit messages?",
      placeHolder: "You are asked only once. The setting is commit.generator.",
      ignoreFocusOut: true,
    },
  );
  if (!answer?.value) return message;
  await server.request("config/set", { repo: place.repo, key: "commit.generator", value: "agent" });
  return suggestMessage(ramet, place);
}
