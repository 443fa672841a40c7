import { basename } from "node:path";
import type { ChangedFile, Session, Worktree } from "../protocol";

/** Notifications, input boxes and hovers turn `[label](command:…)` into a link. A zero-width space keeps it text. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

/** Quick picks, terminal tabs and the status bar turn `$(name)` into an icon. */
export function withoutIcons(text: string): string {
  return text.replaceAll("$(", "$\u200b(");
}

export function oneLine(text: string): string {
  return text.trim().replace(/\s+/g, " ");
}

/** For a quick pick's item or a terminal's tab, whose hover is Markdown and would fetch an image that it names. */
export function plainLine(text: string): string {
  return withoutLinks(withoutIcons(oneLine(text)));
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

export const MOST_NAMED = 5;

/** A list that may be long, for one line. */
export function firstFew(names: readonly string[]): string {
  const named = names.slice(0, MOST_NAMED).join(", ");
  return names.length > MOST_NAMED ? `${named} and ${names.length - MOST_NAMED} more` : named;
}

/** Joins the parts that apply, for a row's description. */
export function phrases(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}

export function worktreeName({ branch, path }: Pick<Worktree, "branch" | "path">): string {
  return branch ?? basename(path);
}

/** A session's name where its worktree is not in sight. */
export function sessionTitle({ name, branch }: Session): string {
  return oneLine(phrases(branch !== undefined && !name.includes(branch) && branch, name));
}

export function sessionState({ state, exitCode }: Session): string {
  return state === "exited" && exitCode ? `failed (${exitCode})` : state;
}

export function gitState({ dirty, ahead, behind, unrelated }: Worktree): string {
  const distance = unrelated ? [unrelated] : [ahead > 0 && `${ahead}↑`, behind > 0 && `${behind}↓`];
  return [dirty && "●", ...distance].filter(Boolean).join(" ");
}

export function lineCounts({ added, removed }: ChangedFile): string {
  return added === undefined ? "binary" : `+${added} −${removed ?? 0}`;
}

export function moment(seconds: number): string {
  return new Date(seconds * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}
