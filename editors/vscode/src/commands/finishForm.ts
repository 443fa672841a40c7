// The confirmation of a commit, merge or publish: its commit message, ready to edit, above the files that it takes.
import * as vscode from "vscode";
import { type Place, target } from "../model/nodes";
import type { Written } from "../model/unsent";
import type { ChangedFile, MergePreview, Target } from "../protocol";
import type { Ramet } from "../ramet";
import { icon } from "../ui/icons";
import { button, type Choice, choice, pickOne, show } from "../ui/inputs";
import { withProgress } from "../ui/messages";
import { count, lineCounts, phrases } from "../ui/text";

/** One way to finish, and what it adds to the request. */
export interface Variant<T> {
  readonly label: string;
  readonly params: T;
}

interface Form<T> {
  readonly title: string;
  /** The first is the usual one. */
  readonly variants: readonly [Variant<T>, ...Variant<T>[]];
  readonly files: readonly ChangedFile[];
  readonly dirty: boolean;
  readonly preview?: MergePreview;
}

const STATUS_ICONS = {
  added: "diff-added",
  modified: "diff-modified",
  deleted: "diff-removed",
  renamed: "diff-renamed",
};

/** Resolves to the request's params, and to the message as `attempt` keeps it. */
export async function confirmFinish<T>(
  ramet: Ramet,
  place: Place,
  form: Form<T>,
): Promise<{ params: T & Target & { repo: string; message?: string }; written: Written }> {
  const purpose = `message ${place.worktree.path}`;
  const kept = ramet.unsent.take(purpose);
  const suggested = kept === undefined && form.dirty ? await suggestMessage(ramet, place) : "";
  const state = { message: kept ?? suggested, variant: form.variants[0] };
  await fillIn(ramet, place, form, state).catch((error: unknown) => {
    if (state.message !== suggested) ramet.unsent.keep({ purpose, text: state.message });
    throw error;
  });
  const text = state.message.trim();
  return {
    params: { ...state.variant.params, ...target(place), message: text || undefined },
    written: { purpose, text },
  };
}

/** Changes `state` until the form is accepted. */
async function fillIn<T>(
  ramet: Ramet,
  place: Place,
  form: Form<T>,
  state: { message: string; variant: Variant<T> },
): Promise<void> {
  const [inEditor, otherWays] = [button("edit", "Edit the Whole Message"), button("ellipsis", "Other Ways…")];
  for (;;) {
    const [subject = "", ...body] = state.message.split("\n");
    const pick = vscode.window.createQuickPick<Choice<ChangedFile | undefined>>();
    const go = choice(undefined, {
      label: state.variant.label,
      description: summary(form),
      detail: body.join("\n").trim() || undefined,
      iconPath: icon("check"),
      alwaysShow: true,
    });
    pick.title = form.title;
    pick.placeholder = form.dirty ? "Commit message" : "Everything is committed. A message is optional.";
    pick.value = subject;
    pick.items = [go, ...form.files.map((file) => fileChoice(file, form.preview))];
    pick.buttons = form.variants.length > 1 ? [inEditor, otherWays] : [inEditor];
    pick.activeItems = [go];
    pick.onDidChangeValue((value) => {
      state.message = [value, ...body].join("\n");
      // The box is also the list's filter, which would move the highlight to a file whose name the message matches.
      pick.activeItems = [go];
    });

    const pressed = await show(pick, () => {
      const file = pick.selectedItems[0]?.value;
      if (file) void ramet.diffs.open(place, file, { preserveFocus: true });
      return !file;
    });
    if (pressed === "accepted") return;
    if (pressed === inEditor) state.message = await ramet.drafts.edit("Use This Message", state.message, "git-commit");
    else
      state.variant = await pickOne(
        form.title,
        form.variants.map((other) => choice(other, { label: other.label })),
      );
  }
}

function summary({ files, dirty, preview }: Form<unknown>): string {
  const commits = preview?.commits ?? 0;
  return phrases(
    files.length > 0 && count(files.length, "file"),
    commits > 0 && count(commits, "commit"),
    dirty && "uncommitted work gets the message above",
  );
}

function fileChoice(file: ChangedFile, preview: MergePreview | undefined): Choice<ChangedFile> {
  const needsReview = preview?.needsReview.includes(file.path);
  return choice(file, {
    label: file.path,
    description: phrases(lineCounts(file), file.status === "added" && "new", needsReview && "needs review"),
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
