// A refusal is shown with its hint, and with a button for each way forward.
import { sep } from "node:path";
import { byUrgency } from "../model/attention";
import type { Node, Place } from "../model/nodes";
import { contains } from "../model/paths";
import { saveFiles } from "../model/tabs";
import type { Written } from "../model/unsent";
import type { Refusal } from "../protocol";
import type { Ramet } from "../ramet";
import { messageOf, refusalOf } from "../server/errors";
import type { Method, Params, Result } from "../server/server";
import { cancel, choice, pickMany } from "../ui/inputs";
import { type Buttons, notify, runs, withProgress } from "../ui/messages";
import { firstFew, MOST_NAMED } from "../ui/text";
import { approveSettings } from "./trust";

/** What a way forward adds to the request when it is sent again. */
export interface Amendment {
  waive?: string[];
  confirmed?: string;
  include?: string[];
  trust?: boolean;
  forceWithLease?: boolean;
}

export interface Attempt {
  /** Shown with the progress. */
  readonly title: string;
  readonly place?: Place;
  /** Whose settings apply, for a request that names no repository. */
  readonly repo?: string;
  /** What the request carries, to be kept if it fails. */
  readonly written?: Written;
  /** Ways forward that only this request has. */
  readonly also?: (refusal: Refusal) => Buttons<Amendment | undefined>;
  /** Runs `save`, which saves these files so that the request can be sent again. */
  readonly saving?: (paths: readonly string[], save: () => Promise<void>) => Promise<Amendment>;
}

/** The files are no longer those that the user confirmed. `granted` is what they have allowed since. */
export class Outdated extends Error {
  constructor(
    message: string,
    readonly granted: Pick<Amendment, "waive" | "include">,
  ) {
    super(message);
  }
}

/** Sends a request until it succeeds, or the user takes no way forward that sends it again. */
export async function attempt<M extends Method>(
  ramet: Ramet,
  method: M,
  params: Params<M> & Amendment & { repo?: string },
  how: Attempt,
): Promise<Result<M>> {
  try {
    if (how.written) ramet.unsent.drop(how.written);
    return await withProgress(ramet.server, how.title, method, params);
  } catch (error) {
    if (how.written) ramet.unsent.keep(how.written);
    const refusal = refusalOf(error);
    if (!refusal) throw error;
    const message = messageOf(error);
    if (refusal.kind === "moved" && params.confirmed !== undefined) {
      throw new Outdated(message, { waive: params.waive, include: params.include });
    }
    const unnamed = refusal.paths?.filter((path) => !message.includes(path)) ?? [];
    const paths = firstFew(unnamed);
    // A notification runs lines together, which spoils a hook's output.
    const hasDetails = message.includes("\n") || unnamed.length > MOST_NAMED;
    const details = [message, "", ...(refusal.paths ?? [])].join("\n");
    const amendment = await notify<Amendment | undefined>("Warning", paths ? `${message} (${paths})` : message, {
      ...waysForward(ramet, refusal, { ...how, ...params, method }),
      ...how.also?.(refusal),
      Details: hasDetails && (() => ramet.pages.show("Refusal", details).then(() => undefined)),
    });
    return attempt(ramet, method, { ...params, ...(amendment ?? cancel()) }, how);
  }
}

export function waysOutOfConflict(place: Place): Buttons<undefined> {
  const node: Node = { kind: "worktree", place };
  return { "Ask the Agent to Resolve": runs("ramet.resolve", node), Sync: runs("ramet.sync", node) };
}

function waysForward(
  ramet: Ramet,
  { kind, paths = [], waive }: Refusal,
  request: Amendment & Attempt & { pr?: number; method: Method },
): Buttons<Amendment | undefined> {
  const { place, repo } = request;
  // "Force" would read as a force push.
  const force = {
    [request.method === "worktree/publish" ? "Publish Anyway" : "Force"]: waive && ((): Amendment => ({ waive })),
  };
  const again = (): Amendment => ({});
  switch (kind) {
    case "conflict":
      return place ? waysOutOfConflict(place) : {};
    case "dirty":
    case "unmerged":
      return { Review: place && runs("ramet.review", { kind: "worktree", place } satisfies Node), ...force };
    case "busy": {
      const sessions = place ? byUrgency(ramet.store.sessionsIn(place)) : [];
      const session = sessions.find(({ state }) => state === "working" || state === "waiting");
      return { Open: session && runs("ramet.open", { kind: "session", session } satisfies Node), ...force };
    }
    case "unsavedBuffers": {
      const isNamed = (file: string): boolean =>
        (!place || contains(place.worktree.path, file)) && paths.some((path) => file.endsWith(sep + path));
      const save = (): Promise<void> => saveFiles(isNamed);
      return { "Save All and Retry": () => request.saving?.(paths, save) ?? save().then(again), ...force };
    }
    case "needsReview":
      return {
        "Choose Files to Include…": async () => {
          const choices = paths.map((path) => choice(path, { label: path }));
          return {
            include: [...(request.include ?? []), ...(await pickMany("Files to commit all the same", choices))],
          };
        },
      };
    case "untrusted": {
      // The branch that a pull request left behind is a stranger's code too.
      const settingsAreTrusted = ramet.store.repositories.get(repo ?? "")?.settings?.untrusted.length === 0;
      const createsWorktree = request.method === "worktree/create" || request.method === "task/start";
      const isStranger = request.pr !== undefined || (createsWorktree && settingsAreTrusted);
      return isStranger && request.trust === undefined
        ? { "Check Out Only": () => ({ trust: false }), "Trust and Run Hooks": () => ({ trust: true }) }
        : { "Review and Trust…": () => approveSettings(ramet, repo).then(again) };
    }
    case "config":
    case "spawnFailed":
      return { "Open Configuration": runs("ramet.openConfig"), Retry: again };
    case "wouldOverwrite":
    case "hookFailed":
    case "locked":
    case "git":
      return { Retry: again };
    default:
      return {};
  }
}
